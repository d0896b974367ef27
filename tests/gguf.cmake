# The GGUF reader's tests.
set(here ${CMAKE_CURRENT_LIST_DIR})
target_sources(posenc_tests PRIVATE ${here}/gguf_test.cc)

# For tests/parity/test_gguf.py.
if(POSENC_GGML AND POSENC_LIBRARY_llama)
  posenc_executable(llama_rope_nodes ${here}/engines/llama_rope_nodes.cc)
  target_link_libraries(llama_rope_nodes PRIVATE posenc_ggml_headers)
  posenc_link_engine(llama_rope_nodes llama ggml-cpu ggml-base)

  posenc_executable(gguf_specs ${here}/engines/gguf_specs.cc)
  target_link_libraries(gguf_specs PRIVATE posenc::config posenc::ggml)
  posenc_link_engine(gguf_specs ggml-base)

  foreach(target llama_rope_nodes gguf_specs)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tools)
    target_include_directories(${target} SYSTEM PRIVATE ${POSENC_RAPIDJSON_INCLUDE})
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  endforeach()
endif()

if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  posenc_executable(fuzz_gguf ${here}/fuzz/gguf.cc)
  target_link_libraries(fuzz_gguf PRIVATE posenc::config -fsanitize=fuzzer)
  set_target_properties(fuzz_gguf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()
