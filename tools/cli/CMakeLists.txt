posenc_need_cli11()

posenc_executable(posenc_tool inspect.cc main.cc model_file.cc phases.cc table.cc verify.cc)
set_target_properties(posenc_tool PROPERTIES OUTPUT_NAME posenc RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(posenc_tool PRIVATE posenc_cases posenc::config CLI11::CLI11)
target_include_directories(posenc_tool SYSTEM PRIVATE ${POSENC_RAPIDJSON_INCLUDE})
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0) # CLI11 is slow to optimize

if(POSENC_TOOL_GGUF)
  target_sources(posenc_tool PRIVATE gguf_file.cc)
  target_compile_definitions(posenc_tool PRIVATE POSENC_TOOL_GGUF)
  target_link_libraries(posenc_tool PRIVATE posenc::ggml)
  if(TARGET ggml-base)
    target_link_libraries(posenc_tool PRIVATE ggml-base)
  else()
    posenc_link_engine(posenc_tool ggml-base)
  endif()
endif()
