# It is loaded when first used.
pkg_check_modules(CAPSTONE REQUIRED capstone)
target_include_directories(jitscope_core SYSTEM PRIVATE ${CAPSTONE_INCLUDEDIR})
