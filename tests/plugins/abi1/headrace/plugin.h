/* Plugins: parsers and readers of your own. A plugin includes this header, links nothing, and
 * builds with `cc -O3 -shared -fPIC`. It describes itself in constant structs, which HR_PLUGIN()
 * exports. Shuffling, threads, batching and LoD are the library's job.
 *
 * The header stands alone, so it also holds the types that plugins share with the rest of the API.
 */
#ifndef HEADRACE_PLUGIN_H
#define HEADRACE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The outcome of a call. Failures are negative. */
typedef enum hr_status {
    HR_OK = 0,
    HR_END = 1,        /**< no more data; not a failure */
    HR_DROP = 2,       /**< from a parser: leave this sample out; not a failure */
    HR_PENDING = 3,    /**< nothing came in the time given; not a failure */
    HR_EINVAL = -1,    /**< bad usage: an option, a chain or an argument */
    HR_EDATA = -2,     /**< bad content: the only failure that `on_error=skip` passes over */
    HR_EIO = -3,       /**< the system failed to read or write */
    HR_ENOMEM = -4,    /**< out of memory, or of threads */
    HR_ENOTFOUND = -5, /**< no such file, or nothing matches */
    HR_EEXIST = -6,    /**< would overwrite a file */
    HR_EPLUGIN = -7,   /**< a plugin cannot be loaded, or broke its contract */
    HR_EDEVICE = -8,   /**< a device is missing or has failed */
    HR_ECLOSED = -9,   /**< a queue or reader was shut down */
    HR_ETIMEOUT = -10  /**< a wait went past its time-out */
} hr_status;

/** The type of a tensor's elements, in the machine's byte order. A bool is one byte, 0 or 1. */
typedef enum hr_dtype {
    HR_BOOL = 1,
    HR_INT8,
    HR_UINT8,
    HR_INT16,
    HR_UINT16,
    HR_INT32,
    HR_UINT32,
    HR_INT64,
    HR_UINT64,
    HR_FLOAT16,
    HR_BFLOAT16,
    HR_FLOAT32,
    HR_FLOAT64
} hr_dtype;

/** The most dimensions of a tensor. A sample's field has at most one fewer. */
#define HR_MAX_RANK 8

/** In a shape: a size that differs from sample to sample. */
#define HR_VARIES (-1)

/** Goes up when a struct below grows. The library loads plugins of its own and of every earlier
 *  number, and refuses later ones. */
#define HR_PLUGIN_ABI 1

#define HR_PLUGIN_PRINTF __attribute__((format(printf, 3, 4)))

/* ---- Options ---- */

/** In the comments, the C type at the option's offset. A list also accepts a lone value. */
typedef enum hr_plugin_option_type {
    HR_PLUGIN_BOOL = 1, /**< bool */
    HR_PLUGIN_INT,      /**< int64_t */
    HR_PLUGIN_FLOAT,    /**< double */
    HR_PLUGIN_STRING,   /**< const char * */
    HR_PLUGIN_INTS,     /**< hr_plugin_ints */
    HR_PLUGIN_FLOATS,   /**< hr_plugin_floats */
    HR_PLUGIN_STRINGS   /**< hr_plugin_strings */
} hr_plugin_option_type;

typedef struct hr_plugin_ints {
    const int64_t *items;
    size_t count;
} hr_plugin_ints;

typedef struct hr_plugin_floats {
    const double *items;
    size_t count;
} hr_plugin_floats;

typedef struct hr_plugin_strings {
    const char *const *items;
    size_t count;
} hr_plugin_strings;

/** A key of `plugin("x.so", key=value)`. The library checks the value and stores it in the plugin's
 *  state, where strings and lists last as long as the state. A table has at most 64, then {0}.
 *  The names `library`, `in` and `out` are taken. */
typedef struct hr_plugin_option {
    const char *name;
    hr_plugin_option_type type;
    size_t offset;             /**< in the state */
    const char *default_value; /**< as a user would write it; NULL makes the option required */
} hr_plugin_option;

/* ---- Parsers ---- */

/** A field of one sample. */
typedef struct hr_plugin_field {
    const char *name;
    hr_dtype dtype;
    int rank; /**< 0 for a scalar */
    int64_t shape[HR_MAX_RANK];
    /** With 0, samples are stacked, so those of one batch must agree in shape. With 1 to 4 the
     * field is ragged: shape[0] is HR_VARIES, and samples are joined along it, with LoD offsets. */
    int lod_levels;
} hr_plugin_field;

/** An input of one sample. It is valid until parse() returns, and aligned for its type. */
typedef struct hr_plugin_value {
    const void *data;
    size_t size; /**< in bytes */
    const int64_t *shape;
    const hr_plugin_ints *lod; /**< its lod_levels - 1 levels of offsets, outermost first */
} hr_plugin_value;

/** For a parser's setup(). Once one of these functions has failed, so has the setup, whatever it
 *  returns. A parser has at most 64 inputs and 64 outputs. */
typedef struct hr_plugin_setup hr_plugin_setup;
struct hr_plugin_setup {
    void *state; /**< `state_size` bytes: zeroed, then filled from the options */
    void *data;  /**< as given to hr_plugin_register(), else NULL */

    /** Makes a field the next input and takes it out of the sample. A NULL `name` means the step's
     *  own input: what `in=` names, else the previous step's output, else the only field. The
     *  result lasts as long as the state. NULL on failure. */
    const hr_plugin_field *(*take)(hr_plugin_setup *setup, const char *name);
    /** The same for a field that stays in the sample. It needs a name. */
    const hr_plugin_field *(*borrow)(hr_plugin_setup *setup, const char *name);
    /** Adds an output after those in `fields`, and copies `field` and its name. */
    hr_status (*declare)(hr_plugin_setup *setup, const hr_plugin_field *field);
    /** Says why setup() fails, and returns `status`: HR_EINVAL for a bad option or input. */
    HR_PLUGIN_PRINTF hr_status (*fail)(hr_plugin_setup *setup, hr_status status, const char *format,
                                       ...);
};

/** For a parser's parse(). Outputs are numbered from 0, as declared. Once one of these functions
 *  has failed, so has the sample, whatever parse() returns. */
typedef struct hr_plugin_sample hr_plugin_sample;
struct hr_plugin_sample {
    const hr_plugin_value *inputs;
    const void *state; /**< shared by all threads */
    void *local;       /**< `local_size` bytes that no other thread is using, zeroed at first */
    void *data;        /**< as given to hr_plugin_register(), else NULL */

    /** Memory for an output, often the batch itself, which the parser must fill. `shape` may be
     *  NULL if no size varies. NULL on failure. */
    void *(*output)(hr_plugin_sample *sample, int output, const int64_t *shape);
    /** Sets an output from memory of the parser's own. Unless `deleter` is NULL, the library calls
     *  it on `memory` once, before give() returns, also on failure. */
    hr_status (*give)(hr_plugin_sample *sample, int output, const int64_t *shape, void *memory,
                      void (*deleter)(void *memory));
    /** Shortens dimension 0 of an output that was set with an upper bound. */
    hr_status (*trim)(hr_plugin_sample *sample, int output, int64_t length);
    /** For an output with several LoD levels, once it is set and trimmed: copies the
     *  lod_levels - 1 levels within the sample, outermost first. Each ascends from 0 to the length
     *  of the next, and the last to dimension 0. */
    hr_status (*set_lod)(hr_plugin_sample *sample, int output, const hr_plugin_ints *levels);
    /** For a parser that `emits`: sends the outputs on as one sample. They are then unset, and
     *  their memory is gone. */
    hr_status (*emit)(hr_plugin_sample *sample);
    /** For a `random` parser: the next 64 bits of a stream that depends only on the seed, the
     * epoch, the sample and the parser's place in the chain. */
    uint64_t (*random)(hr_plugin_sample *sample);
    /** Says why parse() fails, and returns `status`: HR_EDATA for a bad sample. The library adds
     *  the file and the place. */
    HR_PLUGIN_PRINTF hr_status (*fail)(hr_plugin_sample *sample, hr_status status,
                                       const char *format, ...);
};

/** All but `parse` may be zero. */
typedef struct hr_plugin_parser {
    const hr_plugin_field *fields; /**< its outputs, then {0} */
    /** Parses one sample, on many threads at once. HR_OK needs every output set, or none after an
     *  emit(). HR_DROP leaves out what is not emitted yet, and is no failure. */
    hr_status (*parse)(hr_plugin_sample *sample);

    const hr_plugin_option *options;
    size_t state_size;
    /** Runs once, when the reader opens. If it asks for no input, or is NULL, the parser takes the
     *  step's own input, which must be bytes or another field of uint8. */
    hr_status (*setup)(hr_plugin_setup *setup);
    void (*free_state)(void *state); /**< runs last, also after setup() failed */

    size_t local_size;
    void (*free_local)(void *local); /**< runs for each `local` that parse() has seen */

    bool random; /**< it calls random() */
    bool emits;  /**< it calls emit(), to make any number of samples from one */
} hr_plugin_parser;

/* ---- Readers ---- */

/** One open file. A file may be open several times at once, each used by one thread at a time. */
typedef struct hr_plugin_file hr_plugin_file;
struct hr_plugin_file {
    const char *path;
    const void *state;        /**< `state_size` bytes filled from the options, shared by all */
    void *local;              /**< `local_size` bytes of its own, zeroed before open() */
    void *data;               /**< as given to hr_plugin_register(), else NULL */
    int64_t max_record_bytes; /**< refuse a longer record before allocating for it */

    /** Says why a call fails, and returns `status`: HR_EDATA for bad content, HR_EIO if the system
     *  failed. The library adds the path and the record's number. */
    HR_PLUGIN_PRINTF hr_status (*fail)(hr_plugin_file *file, hr_status status, const char *format,
                                       ...);
};

/** Cuts files into records, which become the field `data`. All but `open` and `next` may be zero.
 *  After any failure the file is closed, so without seek() HR_EDATA gives up the rest of it. */
typedef struct hr_plugin_reader {
    size_t local_size;
    hr_status (*open)(hr_plugin_file *file);
    /** Points at the next record, which must last until the next call. HR_END after the last. */
    hr_status (*next)(hr_plugin_file *file, const void **record, size_t *size);
    void (*close)(hr_plugin_file *file); /**< runs also after open() failed */

    /** The number of records in a file just opened, which is closed next. With it, sharding need
     *  not read every file to count. */
    hr_status (*count)(hr_plugin_file *file, int64_t *count);
    /** Makes a record, from 0, the next one. Needs count(). With it, shuffling is global. */
    hr_status (*seek)(hr_plugin_file *file, int64_t record);

    const hr_plugin_option *options;
    size_t state_size;
} hr_plugin_reader;

/* ---- The entry point ---- */

/** A parser, a reader, or one of each. */
typedef struct hr_plugin {
    uint32_t abi; /**< HR_PLUGIN_ABI */
    const hr_plugin_parser *parser;
    const hr_plugin_reader *reader;
} hr_plugin;

/** The one symbol that a plugin exports. The library does not define it. */
__attribute__((visibility("default"))) const hr_plugin *hr_plugin_entry(void);

/** Defines hr_plugin_entry(). Each argument is a descriptor's address, or NULL. */
#define HR_PLUGIN(parser, reader)                                                \
    const hr_plugin *hr_plugin_entry(void)                                       \
    {                                                                            \
        static const hr_plugin hr_plugin_ = {HR_PLUGIN_ABI, (parser), (reader)}; \
        return &hr_plugin_;                                                      \
    }

#ifdef __cplusplus
}
#endif
#endif
