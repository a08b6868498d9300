// What the benchmarks ask of llama.cpp, in functions that ctypes can call
// without knowing the layout of its structures.

#include "ggml-cpu.h"
#include "llama.h"

#include <stdio.h>

static void logErrors(enum ggml_log_level level, const char *text,
                      void *unused) {
  (void)unused;
  if (level == GGML_LOG_LEVEL_ERROR)
    fputs(text, stderr);
}

// Returns null on failure. The settings are llama-bench's.
struct llama_context *peerOpen(const char *path, int threads, int capacity,
                               bool flashAttention) {
  llama_log_set(logErrors, NULL);
  llama_backend_init();
  struct llama_model *model =
      llama_model_load_from_file(path, llama_model_default_params());
  if (!model)
    return NULL;
  struct llama_context_params settings = llama_context_default_params();
  settings.n_ctx = settings.n_batch = (uint32_t)capacity;
  settings.n_threads = settings.n_threads_batch = threads;
  settings.flash_attn_type = flashAttention ? LLAMA_FLASH_ATTN_TYPE_ENABLED
                                            : LLAMA_FLASH_ATTN_TYPE_DISABLED;
  struct llama_context *context = llama_init_from_model(model, settings);
  if (context) {
    struct ggml_threadpool_params pool =
        ggml_threadpool_params_default(threads);
    llama_attach_threadpool(context, ggml_threadpool_new(&pool), NULL);
  }
  return context;
}

// Keeps the first `start` tokens of the cache, and appends `count`. Returns the
// logits of all that were appended, or null on failure.
const float *peerFeed(struct llama_context *context, const int64_t *tokens,
                      int count, int start) {
  llama_memory_seq_rm(llama_get_memory(context), 0, start, -1);
  struct llama_batch_ext *batch = llama_batch_ext_init(context);
  for (int index = 0; index < count; ++index) {
    llama_pos position = start + index;
    llama_batch_ext_add_token(batch, 0, (llama_token)tokens[index]);
    llama_batch_ext_set_pos(batch, index, &position);
    llama_batch_ext_set_output_logits(batch, index, true);
  }
  int status = llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch);
  llama_batch_ext_free(batch);
  return status == 0 ? llama_get_logits(context) : NULL;
}

int peerVocabularySize(const struct llama_context *context) {
  return llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context)));
}
