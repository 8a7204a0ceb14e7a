# CPack runs this on the staged files. Debian wants a few of them otherwise than /usr/local has them.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
configure_file(${share}/doc/jitscope/LICENSE ${share}/doc/jitscope/copyright COPYONLY)
execute_process(COMMAND gzip -9 --no-name --recursive ${share}/man COMMAND_ERROR_IS_FATAL ANY)
