set(web ${PROJECT_SOURCE_DIR}/web)
jitscope_embed(jitscope_core coverage_page_styles ${web}/theme.css ${web}/coverage/page.css)
jitscope_embed(jitscope_core coverage_page_body ${web}/coverage/body.html)
jitscope_embed(jitscope_core coverage_page_script
  ${web}/dom.js ${web}/block.js ${web}/coverage/page.js)
