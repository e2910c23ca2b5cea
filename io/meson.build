library_deps += [dependency('zlib'), dependency('libisal'), cc.find_library('snappy')]
