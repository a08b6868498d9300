add_subdirectory(onnx)
add_subdirectory(nn)
add_subdirectory(exec)
add_subdirectory(target)
