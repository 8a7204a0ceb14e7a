jitscope_embed(jitscope_core node_preload ${CMAKE_CURRENT_LIST_DIR}/preload.js)
