# It is loaded when first used.
find_path(PFM_HEADERS perfmon/pfmlib.h REQUIRED)
target_include_directories(jitscope_core SYSTEM PRIVATE ${PFM_HEADERS})
