posenc_need_catch2()

posenc_executable(posenc_tests
  accuracy_test.cc dispatch_test.cc dropout_test.cc guest_test.cc locate_test.cc refusal_test.cc rotary_test.cc
  same_bits_test.cc sinusoid_test.cc)
target_link_libraries(posenc_tests PRIVATE
  posenc_cases Catch2::Catch2WithMain ${POSENC_HWY} $<$<BOOL:${POSENC_OPENMP}>:OpenMP::OpenMP_CXX>)
posenc_link_beside(posenc_tests Catch2::Catch2)
target_compile_options(posenc_tests PRIVATE -O1) # they build faster, and spend their time in the libraries
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  target_compile_definitions(posenc_tests PRIVATE POSENC_SANITIZED)
endif()

foreach(shard 0 1 2 3)
  add_test(NAME unit.${shard} COMMAND posenc_tests --order decl --shard-count 4 --shard-index ${shard})
endforeach()
add_test(NAME unit.one_openmp_thread COMMAND posenc_tests [openmp])
set_tests_properties(unit.one_openmp_thread PROPERTIES ENVIRONMENT OMP_THREAD_LIMIT=1)
