// Uses the state of samples.STEPS through lapidary.hpp.

#include "check.h"
#include "lapidary.hpp"

extern "C" const lapidary_model *steps_model();

using Floats = std::vector<float>;

template <typename T> static std::vector<T> copy(const lapidary::View<T> &x) {
  return {x.begin(), x.end()};
}

static Floats step(lapidary::Session &session, const Floats &token) {
  session.setInput("token", token, {2, 1});
  session.run();
  return copy(session.output<float>("sum"));
}

int main() {
  std::vector<lapidary::StateInfo> states = lapidary::listStates(steps_model());
  CHECK(states.size() == 2 && states[0].name == std::string("past"));
  CHECK((states[0].shape == lapidary::Shape{2, -1}));
  CHECK(states[0].growingAxis == 1 && states[1].growingAxis == -1);
  CHECK(states[1].dtype == LAPIDARY_INT64);

  lapidary::Session session(steps_model()), other(steps_model());
  step(session, {1, 10});
  CHECK((step(session, {2, 20}) == Floats{3, 30}));
  CHECK((copy(session.state<float>("past")) == Floats{1, 2, 10, 20}));
  CHECK(session.stateLength() == 2 && session.state<int64_t>(1)[0] == 2);

  other.setState("past", session.state<float>(0));
  other.setState("count", std::vector<int64_t>{7}, {1});
  other.truncateState(1);
  CHECK((step(other, {4, 40}) == Floats{5, 50}));
  CHECK(other.state<int64_t>("count")[0] == 8);

  session.resetState();
  CHECK((step(session, {4, 40}) == Floats{4, 40}));
  try {
    session.state<double>("past");
  } catch (const lapidary::Error &error) {
    return error.code == LAPIDARY_ERROR_TENSOR ? 0 : 1;
  }
  return 1;
}
