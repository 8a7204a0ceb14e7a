target_sources(jitscope_core PRIVATE ${CMAKE_CURRENT_LIST_DIR}/${CMAKE_SYSTEM_PROCESSOR}/stub.S)
