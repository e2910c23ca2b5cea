/* headrace: files to batches of LoDTensors. Build with `pkg-config --cflags --libs headrace`. */
#ifndef HEADRACE_H
#define HEADRACE_H

#include <headrace/arrow.h>
#include <headrace/catalog.h>
#include <headrace/device.h>
#include <headrace/error.h>
#include <headrace/executor.h>
#include <headrace/index.h>
#include <headrace/layers.h>
#include <headrace/picture.h>
#include <headrace/program.h>
#include <headrace/properties.h>
#include <headrace/reader.h>
#include <headrace/registry.h>
#include <headrace/tensor.h>
#include <headrace/writer.h>

#endif
