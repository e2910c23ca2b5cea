/* Paddle's RecordIO: a run of chunks, each a header and a payload of records with their lengths. */
#pragma once

#define HR_CHUNK_MAGIC "\x04\x03\x02\x01"
#define HR_CHUNK_HEADER 20

enum { HR_CHUNK_PLAIN, HR_CHUNK_SNAPPY, HR_CHUNK_GZIP };
