function(posenc_test_program target)
  posenc_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE posenc_cases Catch2::Catch2WithMain)
  posenc_link_beside(${target} Catch2::Catch2)
  posenc_gnu_options(${target} -O0) # they build much faster, and spend their time in the libraries
endfunction()

posenc_test_program(posenc_tests
  accuracy_test.cc attend_test.cc attend_team_test.cc attend_threads_test.cc bias_test.cc quantized_test.cc
  c_api_test.cc config_keys_test.cc config_test.cc dispatch_test.cc dropout_test.cc families_test.cc gguf_test.cc
  guest_test.cc large_test.cc lifetime_test.cc locate_test.cc norm_test.cc plan_test.cc positions_test.cc refusal_test.cc
  rotary_test.cc same_bits_test.cc scheme_test.cc sinusoid_test.cc spies.cc vision_test.cc)
target_include_directories(posenc_tests PRIVATE ../lib)
if(NOT CMAKE_EXPORT_COMPILE_COMMANDS) # a linter would not find it
  target_precompile_headers(posenc_tests PRIVATE support.h)
endif()
# For spies.cc, a copy that takes the place of the library's.
add_library(posenc_spied_openmp OBJECT ../lib/core/openmp.cc)
posenc_target(posenc_spied_openmp)
target_include_directories(posenc_spied_openmp PRIVATE ../lib)
target_compile_definitions(posenc_spied_openmp PRIVATE omp_get_thread_num=spy_on_thread_number)
target_link_libraries(posenc_spied_openmp PUBLIC ${POSENC_OPENMP_TARGET})
target_link_libraries(posenc_tests PRIVATE posenc::config posenc_spied_openmp)
if(TARGET hwy::hwy AND CMAKE_SYSTEM_NAME STREQUAL Linux) # as a peer, and as a host's
  target_link_libraries(posenc_tests PRIVATE hwy::hwy)
  target_compile_definitions(posenc_tests PRIVATE POSENC_HAS_LIBHWY)
endif()
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  target_compile_definitions(posenc_tests PRIVATE POSENC_SANITIZED)
endif()
foreach(shard 0 1 2 3)
  add_test(NAME unit.${shard} COMMAND posenc_tests --order decl --shard-count 4 --shard-index ${shard})
endforeach()
if(POSENC_OPENMP_TARGET)
  add_test(NAME unit.one_openmp_thread COMMAND posenc_tests [openmp])
  set_tests_properties(unit.one_openmp_thread PROPERTIES ENVIRONMENT OMP_THREAD_LIMIT=1)
endif()

add_library(posenc_headers_test OBJECT headers_test.cc)
posenc_target(posenc_headers_test)
set_target_properties(posenc_headers_test PROPERTIES CXX_STANDARD 17)
target_include_directories(posenc_headers_test PRIVATE ../include)

include(snippets.cmake)

if(POSENC_INSTALL)
  posenc_executable(shared_from_c consumer/from_c.c)
  posenc_executable(shared_from_cpp ../examples/restore_order.cc)
  foreach(name shared_from_c shared_from_cpp)
    target_compile_definitions(${name} PRIVATE WITH_CONFIG)
    target_link_libraries(${name} PRIVATE posenc::shared $<$<PLATFORM_ID:Linux>:m>)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}) # beside a DLL
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()

find_program(POSENC_BASH bash)
if(POSENC_TOOL AND POSENC_BASH)
  add_test(NAME tool COMMAND ${POSENC_BASH} ${CMAKE_CURRENT_SOURCE_DIR}/tool_test.sh ${PROJECT_SOURCE_DIR}
    ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:posenc_tool>)
endif()

# For tests/parity.
if(POSENC_PYTHON)
  posenc_python_module(reference_hook parity/reference_hook.cc)
  target_link_libraries(reference_hook PRIVATE posenc::reference)
  set_target_properties(reference_hook PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
endif()

if(POSENC_GGML)
  posenc_test_program(posenc_ggml_tests engines/ggml_attention_test.cc engines/ggml_cache_test.cc engines/ggml_test.cc)
  target_link_libraries(posenc_ggml_tests PRIVATE posenc::ggml)
  posenc_link_engine(posenc_ggml_tests ggml-cpu ggml-base)
  add_test(NAME ggml COMMAND posenc_ggml_tests)

  add_library(other_ggml MODULE engines/other_ggml.cc)
  posenc_target(other_ggml)
  set_target_properties(other_ggml PROPERTIES CXX_VISIBILITY_PRESET default)
  target_compile_options(other_ggml PRIVATE -O0 -fno-plt) # its call of its own function must stay a call

  find_library(POSENC_LIBRARY_llama llama)
  if(POSENC_LIBRARY_llama)
    foreach(name gguf_specs llama_logits llama_rope_nodes)
      posenc_executable(${name} engines/${name}.cc)
      target_link_libraries(${name} PRIVATE posenc_ggml_headers)
      target_include_directories(${name} PRIVATE ../tools)
      target_include_directories(${name} SYSTEM PRIVATE ${POSENC_RAPIDJSON_INCLUDE})
    endforeach()
    target_link_libraries(gguf_specs PRIVATE posenc::config posenc::ggml)
    posenc_link_engine(gguf_specs ggml-base)
    posenc_link_engine(llama_logits llama ggml-base)
    posenc_link_engine(llama_rope_nodes llama ggml-cpu ggml-base)
  endif()
endif()

if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  foreach(name calls config gguf)
    posenc_executable(fuzz_${name} fuzz/${name}.cc)
    target_link_libraries(fuzz_${name} PRIVATE posenc_cases posenc::config -fsanitize=fuzzer)
  endforeach()
endif()
