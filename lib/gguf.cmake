# The GGUF reader, and the adapter that gives it what ggml has parsed.
if(POSENC_CONFIG)
  foreach(name architectures gguf keys layers specs)
    target_sources(posenc_config PRIVATE ${CMAKE_CURRENT_LIST_DIR}/gguf/${name}.cc)
  endforeach()
endif()
if(POSENC_GGML)
  target_sources(posenc_ggml PRIVATE ${CMAKE_CURRENT_LIST_DIR}/adapters/ggml_metadata.cc)
endif()
