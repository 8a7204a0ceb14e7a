# The page's files. The scripts become one module, so main.js, which runs, must come last.
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB page_scripts CONFIGURE_DEPENDS ${web}/*.js)
list(REMOVE_ITEM page_scripts ${web}/main.js)
file(GLOB page_styles CONFIGURE_DEPENDS ${web}/*.css)

jitscope_embed(jitscope_core page_scripts ${page_scripts} ${web}/main.js)
jitscope_embed(jitscope_core page_styles ${page_styles})
jitscope_embed(jitscope_core page_body ${web}/body.html)
