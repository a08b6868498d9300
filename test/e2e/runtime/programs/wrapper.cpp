// Uses lapidary.hpp, with an output fed back as a KV cache is.

#include "check.h"
#include "lapidary.hpp"

extern "C" const lapidary_model *cache_model();

template <typename Action> static int32_t codeOf(Action action) {
  try {
    action();
  } catch (const lapidary::Error &error) {
    return error.code;
  }
  return LAPIDARY_OK;
}

static void checkMetadata() {
  using namespace std::string_view_literals;
  lapidary::Metadata metadata(cache_model());
  CHECK(metadata.producerName == "maker" && metadata.producerVersion == "1.2");
  CHECK(metadata.graphName == "main" && metadata.domain == "org.example");
  CHECK(metadata.description == "h\xc3\xa9llo\0!"sv);
  CHECK(metadata.graphDescription == "of the graph");
  CHECK(metadata.version == -(int64_t{1} << 40));
  CHECK(metadata.properties.size() == 3);
  CHECK(metadata.properties.at("labels") == "cat\ndog");
  CHECK(metadata.properties.at("raw\0key"sv) == "a\0\xffz"sv);
  CHECK(codeOf([] { return lapidary::Metadata(nullptr); }) ==
        LAPIDARY_ERROR_ARGUMENT);
}

int main() {
  checkMetadata();
  lapidary::Session first(cache_model(), "threads=1");
  lapidary::Session session = std::move(first);
  std::vector<float> none, token(1);
  session.setInput("past", none, {0});
  session.setInput(std::string("token"), token, {1});
  for (int step = 1; step <= 3; ++step) {
    token[0] = static_cast<float>(step);
    session.run();
    session.setInput(0, session.output<float>("present"));
  }
  lapidary::View<float> cache = session.output<float>(0);
  CHECK(cache.shape == lapidary::Shape{3} && cache[2] == 3);
  CHECK(
      (std::vector(cache.begin(), cache.end()) == std::vector{1.f, 2.f, 3.f}));

  CHECK(codeOf([&] { session.output<int32_t>(0); }) == LAPIDARY_ERROR_TENSOR);
  CHECK(codeOf([&] { session.setInput(0, token, {2}); }) ==
        LAPIDARY_ERROR_TENSOR);
  session.cancel();
  CHECK(codeOf([&] { session.run(); }) == LAPIDARY_ERROR_CANCELLED);
  session.resume();
  session.run();
  CHECK(codeOf([&] { session.resetInput("no"); }) == LAPIDARY_ERROR_ARGUMENT);
  CHECK(codeOf([] { lapidary::Session(cache_model(), "speed=11"); }) ==
        LAPIDARY_ERROR_OPTION);
}
