#include "base/activity_rules.h"

const struct activity_rules activities_php = {
    .files = GLOBS("php", "php[0-9]*", "php-fpm*", "php-cgi*", "libphp*.so", "opcache.so"),
    .interpreters = GLOBS("execute_ex", "ZEND_*_HANDLER"),
    .collection = GLOBS("zend_gc_collect_cycles"),
    .compilation = GLOBS("zend_jit_compile_*_trace", "zend_real_jit_func"),
};
