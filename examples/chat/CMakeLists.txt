cmake_minimum_required(VERSION 3.20)
project(Chat C)

set(MODEL smollm2/model.onnx CACHE FILEPATH "SmolLM2-135M-Instruct, with tokenizer.json beside it")

find_package(Lapidary 0.1 REQUIRED)
lapidary_add_model(smollm MODEL ${MODEL} STATE past_key_values.*=present.*)

add_executable(chat main.c tokenizer.c)
target_link_libraries(chat PRIVATE smollm)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
get_filename_component(source "${MODEL}/../tokenizer.json" ABSOLUTE)
add_custom_command(OUTPUT tokenizer.bin
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/prepare.py ${source} tokenizer.bin
  DEPENDS prepare.py ${source}
  VERBATIM)
add_custom_target(tokenizer ALL DEPENDS tokenizer.bin)
