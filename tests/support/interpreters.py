"""What the tests of interpreters share."""

PHP_JIT = "-dopcache.enable_cli=1 -dopcache.jit_buffer_size=32M -dopcache.jit=tracing"
PHP_JIT += " -dopcache.file_update_protection=0"  # or a new file is not compiled
