site_name: xgait
site_dir: build/site
strict: true
use_directory_urls: false  # so that the site can be opened from disk
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from the internet
  navigation_depth: 2
  titles_only: true
extra_css: [images/site.css]
markdown_extensions: [tables, fenced_code, sane_lists]
exclude_docs: tools/
hooks: [docs/tools/navigation.py, docs/tools/equations.py]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
