# Each example checks its own result, so each is a test too.
foreach(name attention_sinks cache_drift combine decode_step input_layer restore_order)
  posenc_executable(example_${name} ${name}.cc)
  target_link_libraries(example_${name} PRIVATE posenc::config posenc::reference)
  posenc_gnu_options(example_${name} -O1)
  add_test(NAME example.${name} COMMAND example_${name})
endforeach()
