find_library(PFM pfm REQUIRED)
target_link_libraries(jitscope_core PUBLIC ${PFM})
