jitscope_embed(jitscope_core coverage_page_styles
  ${PROJECT_SOURCE_DIR}/web/theme.css ${PROJECT_SOURCE_DIR}/web/coverage/page.css)
