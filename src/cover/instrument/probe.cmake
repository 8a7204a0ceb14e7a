jitscope_embed(jitscope_core probe_code ${PROJECT_BINARY_DIR}/generated/probe.bin)
add_dependencies(jitscope_core probe)
