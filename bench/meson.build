libdeflate = dependency('libdeflate', required: false)
if libdeflate.found()
  executable('bare_records', 'bare_records.c', dependencies: libdeflate)
endif
