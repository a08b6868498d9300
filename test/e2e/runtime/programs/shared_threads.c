// Sessions of two models, in turn and at once, use one pool's worth of threads.

#define _GNU_SOURCE

#include "check.h"

#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const lapidary_model *cache_model(void);
const lapidary_model *divide_model(void);

enum { Count = 1 << 18, Sessions = 6 };

static float sixes[Count], twos[Count];
static size_t threads;

static glob_t listThreads(void) {
  glob_t found;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread calls it.
  CHECK(glob("/proc/self/task/*", 0, NULL, &found) == 0);
  return found;
}

static size_t countThreads(void) {
  glob_t found = listThreads();
  size_t count = found.gl_pathc;
  globfree(&found);
  return count;
}

/// A thread that has been joined may still be listed for a moment.
static void awaitThreads(size_t count) {
  for (int tries = 0; countThreads() != count; ++tries, usleep(1000))
    CHECK(tries < 10000);
}

static lapidary_session *openSession(int index) {
  char options[32];
  snprintf(options, sizeof options, "threads=%zu", threads);
  lapidary_session *session;
  CHECK_OK(lapidary_session_create(index % 2 ? cache_model() : divide_model(),
                                   options, &session));
  CHECK_OK(setVector(session, 0, sixes, Count));
  CHECK_OK(setVector(session, 1, twos, index % 2 ? 1 : Count));
  return session;
}

static void *runSome(void *session) {
  for (int run = 0; run < 50; ++run) {
    CHECK_OK(lapidary_run(session));
    const float *result = firstOutput(session);
    CHECK(result[0] == 3 || result[0] == 6);
    for (int i = 0; i < Count; i += 61)
      CHECK(result[i] == result[0]);
  }
  return NULL;
}

static void checkFork(lapidary_session *inherited) {
  pid_t child = fork();
  if (child == 0) {
    runSome(inherited);
    CHECK(countThreads() == threads);
    lapidary_session_destroy(inherited);
    _exit(0);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static atomic_bool isForking = true;

static void *churn(void *unused) {
  while (isForking) {
    lapidary_session *session = openSession(0);
    CHECK_OK(lapidary_run(session));
    lapidary_session_destroy(session);
  }
  return unused;
}

/// The other thread may be starting or stopping the workers at that moment.
static void checkForksAtAnyTime(void) {
  pthread_t other;
  CHECK(pthread_create(&other, NULL, churn, NULL) == 0);
  for (int i = 0; i < 8; ++i) {
    pid_t child = fork();
    if (child == 0) {
      alarm(20);
      CHECK_OK(lapidary_run(openSession(0)));
      _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
  isForking = false;
  pthread_join(other, NULL);
}

static void *runPinned(void *session) {
  cpu_set_t one = {0};
  CPU_SET(sched_getcpu(), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
  return runSome(session);
}

static void checkWorkersOfPinnedThread(void) {
  lapidary_session *session = openSession(0);
  pthread_t pinned;
  CHECK(pthread_create(&pinned, NULL, runPinned, session) == 0);
  pthread_join(pinned, NULL);
  awaitThreads(threads);
  cpu_set_t mains, theirs;
  CHECK(sched_getaffinity(0, sizeof mains, &mains) == 0);
  glob_t found = listThreads();
  for (size_t i = 0; i < found.gl_pathc; ++i) {
    pid_t thread = (pid_t)strtol(strrchr(found.gl_pathv[i], '/') + 1, NULL, 10);
    CHECK(sched_getaffinity(thread, sizeof theirs, &theirs) == 0);
    CHECK(CPU_EQUAL(&mains, &theirs));
  }
  globfree(&found);
  lapidary_session_destroy(session);
}

int main(void) {
  for (int i = 0; i < Count; ++i)
    sixes[i] = 6, twos[i] = 2;
  threads = sysconf(_SC_NPROCESSORS_CONF) + 2;
  lapidary_session *sessions[Sessions];
  for (int i = 0; i < Sessions; ++i)
    runSome(sessions[i] = openSession(i));
  CHECK(countThreads() == threads);
  checkFork(sessions[0]);

  pthread_t callers[Sessions];
  for (int i = 0; i < Sessions; ++i)
    CHECK(pthread_create(&callers[i], NULL, runSome, sessions[i]) == 0);
  for (int i = 0; i < 20; ++i) {
    lapidary_session *brief = openSession(i);
    CHECK_OK(lapidary_run(brief));
    lapidary_session_destroy(brief);
  }
  for (int i = 0; i < Sessions; ++i)
    pthread_join(callers[i], NULL);
  awaitThreads(threads);

  for (int i = 0; i < Sessions; ++i)
    lapidary_session_destroy(sessions[i]);
  awaitThreads(1);
  checkWorkersOfPinnedThread();
  checkForksAtAnyTime();
  return 0;
}
