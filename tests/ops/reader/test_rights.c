/* A loaded program is data: it touches only the files that the host allows. */
#include "executor/program/program.h"
#include "pipeline/builtin/lists.h"
#include "pipeline/options/reader_options.h"
#include "tests/executor/session.h"
#include "tests/parsers/chat/files.h"

#include <headrace/registry.h>

#include <netinet/in.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

SESSION_SUITE(rights);

static hr_status run_loaded(void)
{
    hr_program *startup = reloaded(hr_program_startup(p)), *loaded = reloaded(p);
    hr_status status = try_run(startup, .place = 0);
    if (!status) status = try_run(loaded, .place = 0);
    hr_program_free(startup);
    hr_program_free(loaded);
    return status;
}

static void open_allowing(const char *const *plugins)
{
    open_session();
    scratch_text("open/words.txt", "1 2\n");
    use_executor(.readable = HR_NAMES(scratch_path("open")),
                 .writable = HR_NAMES(scratch_path("open")), .plugins = plugins);
}

static hr_status save_to(const char *name)
{
    open_allowing(NULL);
    hr_add_op(p, "save", HR_IN("X", constant(1)), HR_STRING("file_path", scratch_path("%s", name)));
    return run_loaded();
}

Test(rights, writing_stays_in_the_allowed_folder)
{
    assert_ok(save_to("open/w"), err);
    cr_assert(!symlink(scratch_path("opener"), scratch_path("open/link")));
    const char *const refused[] = {"w", "opener/w", "open/../w", "open/link/w"};
    for (size_t i = 0; i < 4; i++) assert_fails(save_to(refused[i]), "may not write");
    cr_assert(access(scratch_path("w"), F_OK) && access(scratch_path("opener/w"), F_OK));
    open_allowing(NULL);
    hr_add_op(p, "print", HR_IN("In", constant(1)), HR_STRING("logdir", scratch_path("logs")));
    assert_fails(run_loaded(), "may not write");
    must_run(p, .place = 0);
}

Test(rights, nothing_is_allowed_by_default_also_after_pruning)
{
    assert_ok(save_to("open/w"), err);
    open_session();
    hr_add_op(p, "load", HR_OUT("Out", hr_add_var(p, .name = "w", .shape = {1})),
              HR_STRING("file_path", scratch_path("open/w")));
    hr_program *loaded = reloaded(p),
               *pruned = hr_program_prune(loaded, NULL, HR_NAMES("w"), 0, &err);
    assert_fails(try_run(pruned, .place = 0), "may not read");
    hr_program_free(loaded);
    hr_program_free(pruned);
}

static hr_status read_with(const char *source, const char *option, const char *chain,
                           const char *const *plugins)
{
    open_allowing(plugins);
    const char *reader =
        hr_add_op(p, "open_files", HR_STRING("file_names", scratch_path("%s", source)),
                  HR_STRING("options", option));
    reader = decorate("create_parser_reader", reader, HR_STRING("parser_chain", chain));
    hr_add_op(p, "read", HR_IN("Reader", reader),
              HR_OUT("Out", hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1})));
    return run_loaded();
}

static const char *with_path(const char *before, const char *name, const char *after)
{
    static char text[4096];
    snprintf(text, sizeof text, "%s%s%s", before, scratch_path("%s", name), after);
    return text;
}

Test(rights, readers_reach_no_other_file_by_any_road)
{
    const char *words = "open/words.txt", *plain = "seed=1";
    scratch_text("secret.txt", "3 4\n");
    assert_ok(read_with(words, plain, "ints", NULL), err);
    assert_ok(read_with("open/w*.txt", plain, "ints", NULL), err);
    assert_fails(read_with("secret.txt", plain, "ints", NULL), "may not read");
    assert_fails(read_with("s*.txt", plain, "ints", NULL), "may not read");
    cr_assert(!symlink(scratch_path("secret.txt"), scratch_path("open/inner/link.txt")));
    assert_fails(read_with("open/inner", plain, "ints", NULL), "may not read");
    assert_fails(read_with(words, plain, with_path("tokenize(\"", "secret.txt", "\")"), NULL),
                 "may not read");
    assert_fails(read_with(words, with_path("classes=", "secret.txt", ""), "ints", NULL),
                 "may not read");
    assert_fails(read_with(words, with_path("trace=", "trace.json", ""), "ints", NULL),
                 "may not set the option trace");
    assert_fails(read_with(words, plain, with_path("ints | cache(file=\"", "frozen", "\")"), NULL),
                 "may not write");
}

static hr_status mix_with(const char *option)
{
    open_allowing(NULL);
    const char *reader =
        hr_add_op(p, "open_files", HR_STRING("file_names", scratch_path("open/words.txt")),
                  HR_STRING("options", "weights=1", "weights_by=ids", option));
    reader = decorate("create_parser_reader", reader, HR_STRING("parser_chain", "select(ids)"));
    hr_add_op(p, "read", HR_IN("Reader", reader),
              HR_OUT("Out", hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1})));
    return run_loaded();
}

Test(rights, the_sources_of_a_mixture_have_no_more)
{
    scratch_text("secret.txt", "3 4\n");
    scratch_text("open/parser.so", "no library");
    assert_ok(mix_with("source_chains=ints"), err);
    assert_fails(mix_with(with_path("source_chains=tokenize(\"", "secret.txt", "\")")),
                 "may not read");
    assert_fails(mix_with(with_path("source_chains=plugin(\"", "open/parser.so", "\")")),
                 "may not load the plugin");
    assert_fails(mix_with(with_path("source_formats=plugin(\"", "open/parser.so", "\")")),
                 "may not load the plugin");
}

Test(rights, plugins_need_a_right_of_their_own)
{
    const char *words = "open/words.txt", *library = scratch_text("open/parser.so", "no library");
    assert_fails(read_with(words, with_path("parser=", "open/parser.so", ""), "ints", NULL),
                 "may not load the plugin");
    assert_fails(
        read_with(words, with_path("format=plugin(\"", "open/parser.so", "\")"), "ints", NULL),
        "may not load the plugin");
    assert_fails(
        read_with(words, "seed=1", with_path("plugin(library=\"", "open/parser.so", "\")"), NULL),
        "may not load the plugin");
    assert_fails(
        read_with(words, "seed=1", with_path("plugin(a=1, \"", "open/parser.so", "\")"), NULL),
        "may not load the plugin");
    assert_fails(read_with(words, "seed=1", with_path("plugin(\"", "open/parser.so", "\")"),
                           HR_NAMES(library)),
                 "cannot load the plugin");
}

/* The system tells of everything that is opened, listed, made or removed in a folder. */
static int watch(const char *folder)
{
    int events = inotify_init1(IN_NONBLOCK);
    cr_assert_geq(inotify_add_watch(events, folder, IN_ALL_EVENTS), 0);
    return events;
}

static bool was_touched(int events)
{
    char event[4096];
    return read(events, event, sizeof event) > 0;
}

static void link_to(const char *target, const char *name)
{
    cr_assert(!symlink(scratch_path("%s", target), scratch_path("%s", name)));
}

/* Reads to the end, with bad records skipped. Gives the number of items, or a failure. */
static int read_all(const char *source, const char *option, const char *chain)
{
    const char *reader = hr_add_op(p, "open_files", HR_STRING("file_names", source),
                                   HR_STRING("options", "on_error=skip", option));
    if (chain) reader = decorate("create_parser_reader", reader, HR_STRING("parser_chain", chain));
    hr_add_op(p, "read", HR_IN("Reader", reader),
              HR_OUT("Out", hr_add_var(p, .name = "data", .dtype = HR_UINT8, .shape = {-1})));
    hr_program *startup = reloaded(hr_program_startup(p)), *loaded = reloaded(p);
    int items = 0;
    hr_status status = try_run(startup, .place = 0);
    while (!status && !(status = try_run(loaded, .place = 0))) items++;
    hr_program_free(startup);
    hr_program_free(loaded);
    return status == HR_END ? items : status;
}

static int read_in_open(const char *source, const char *option, const char *chain)
{
    open_allowing(HR_NAMES("open/registered"));
    return read_all(source, option, chain);
}

static void enter_scratch(void)
{
    scratch_text("open/words.txt", "1 2\n");
    scratch_text("closed/words.txt", "3 4\n");
    cr_assert(!chdir(scratch_path(".")));
}

Test(rights, a_list_reaches_only_readable_files_and_a_refusal_is_never_skipped)
{
    enter_scratch();
    scratch_text("open/a.jpg", "a");
    scratch_text("closed/b.jpg", "b");
    link_to("closed/b.jpg", "open/link.jpg");
    link_to("closed", "open/way");
    int events = watch("closed");
    const char *const formats[] = {"seed=1", "format=auto", "format=list"};
    const char *const rows[] = {
        "../closed/b.jpg", "../closed/absent.jpg", "link.jpg",
        "way/b.jpg",       "absent/../way/b.jpg",  scratch_path("closed/b.jpg")};
    for (size_t f = 0; f < HR_COUNT(formats); f++) {
        scratch_text("open/list.txt", "a.jpg 0\nabsent/c.jpg 1\na.jpg 1\n");
        cr_assert_eq(read_in_open("open/list.txt", formats[f], NULL), 2, "%s", err.message);
        for (size_t i = 0; i < HR_COUNT(rows); i++) {
            char list[4096];
            snprintf(list, sizeof list, "a.jpg 0\na.jpg 0\na.jpg 0\na.jpg 0\n%s 1\n", rows[i]);
            scratch_text("open/list.txt", list);
            cr_assert_eq(read_in_open("open/list.txt", formats[f], NULL), HR_EINVAL, "%s", rows[i]);
            assert_contains(err.message, "may not read");
        }
    }
    cr_assert(!was_touched(events));
}

Test(rights, a_manifest_reaches_only_readable_files_and_a_refusal_is_never_skipped)
{
    enter_scratch();
    scratch_text("open/a.jpg", "a");
    scratch_text("closed/b.jpg", "b");
    link_to("closed/b.jpg", "open/link.jpg");
    int events = watch("closed");
    scratch_text("open/m.txt", "a.jpg\nabsent.jpg\na.jpg\n");
    cr_assert_eq(read_in_open("open/m.txt", "seed=1", "read_file"), 2, "%s", err.message);

    char url[4096];
    snprintf(url, sizeof url, "file://%s", scratch_path("closed/b.jpg"));
    const char *const cases[][2] = {{"../closed/b.jpg", "read_file"},
                                    {"../closed/absent.jpg", "read_file"},
                                    {"link.jpg", "read_file | cache"},
                                    {url, "read_file"},
                                    {"b.jpg", "read_file(root=closed)"}};
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        scratch_text("open/m.txt", cases[i][0]);
        assert_fails(read_in_open("open/m.txt", "seed=1", cases[i][1]), "may not read");
    }
    cr_assert(!was_touched(events));
}

Test(rights, a_list_of_forbidden_files_is_not_taken_for_plain_text)
{
    enter_scratch();
    scratch_text("closed/a.bin", "a");
    scratch_text("open/list.txt", "../closed/a.bin 0\n");
    assert_fails(read_in_open("open/list.txt", "seed=1", NULL), "may not read");
    cr_assert_eq(read_in_open("open/list.txt", "format=text", NULL), 1);
}

enum { URL_BYTES = 64 };

static int listen_on_loopback(char url[URL_BYTES])
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    cr_assert(!bind(server, (struct sockaddr *)&address, size) && !listen(server, 8));
    cr_assert(!getsockname(server, (struct sockaddr *)&address, &size));
    snprintf(url, URL_BYTES, "http://127.0.0.1:%d/a.jpg", ntohs(address.sin_port));
    return server;
}

Test(rights, no_url_is_read_even_where_every_file_may_be)
{
    enter_scratch();
    char url[URL_BYTES], chain[96];
    int server = listen_on_loopback(url);
    snprintf(chain, sizeof chain, "tokenize(\"%s\")", url);
    const char *const cases[][3] = {{url, "seed=1", NULL},
                                    {"open/words.txt", "seed=1", chain},
                                    {scratch_text("open/list.txt", url), "format=list", NULL},
                                    {"open/list.txt", "seed=1", "read_file"}};
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        open_session();
        use_executor(.readable = HR_NAMES("/"));
        assert_fails(read_all(cases[i][0], cases[i][1], cases[i][2]), "may not read URLs");
    }
    cr_assert_lt(accept(server, NULL, NULL), 0);
}

Test(rights, no_reader_gets_a_forbidden_source_however_it_is_named)
{
    enter_scratch();
    link_to("closed/words.txt", "open/links/words.txt");
    link_to("closed", "open/ways/way");
    int events = watch("closed");
    const char *const sources[] = {"closed",    "closed/words.txt", "closed/absent.txt",
                                   "closed/*",  "*/words.txt",      "{open,closed}/words.txt",
                                   "**/*.txt",  "open/links",       "open/links/*",
                                   "open/ways", "open/../closed"};
    for (const hr_format *const *format = hr_formats; *format; format++) {
        char option[64];
        snprintf(option, sizeof option, "format=%s", (*format)->name);
        for (size_t i = 0; i < HR_COUNT(sources); i++) {
            cr_assert_eq(read_in_open(sources[i], option, NULL), HR_EINVAL);
            if (!(*format)->supply) assert_contains(err.message, "may not read");
        }
    }
    cr_assert(!was_touched(events));
}

static hr_status pass_on(hr_plugin_sample *sample)
{
    return sample->give(sample, 0, NULL, (void *)sample->inputs->data, NULL);
}

static hr_status open_nothing(hr_plugin_file *file)
{
    (void)file;
    return HR_OK;
}

static hr_status give_nothing(hr_plugin_file *file, const void **data, size_t *size)
{
    (void)file, *data = NULL, *size = 0;
    return HR_END;
}

static void register_plugin(void)
{
    static const hr_plugin_field fields[] = {{"data", HR_UINT8, 1, {1}, 0}, {0}};
    static const hr_plugin_option options[] = {{"own", HR_PLUGIN_STRING, 0, "none"}, {0}};
    static const hr_plugin_parser parser = {
        .fields = fields, .options = options, .state_size = sizeof(char *), .parse = pass_on};
    static const hr_plugin_reader reader = {.options = options,
                                            .state_size = sizeof(char *),
                                            .open = open_nothing,
                                            .next = give_nothing};
    cr_assert(!hr_plugin_register("open/registered", &(hr_plugin){HR_PLUGIN_ABI, &parser, &reader},
                                  NULL, NULL));
}

typedef enum owner_kind { READER, FORMAT, STEP } owner_kind;

/* Gives the number of options that take a path. */
static int try_paths(owner_kind kind, const char *owner, const hr_option *table)
{
    int tried = 0;
    for (const hr_option *option = table; option && option->name; option++) {
        if (!(option->flags & (HR_READS_PATH | HR_WRITES_PATH | HR_LOADS_CODE))) continue;
        tried++;
        /* A step that requires a path first has a tokenizer there. */
        bool needs_first =
            option != table && table->flags & HR_REQUIRED && table->flags & HR_READS_PATH;
        const char *const paths[] = {scratch_path("closed/words.txt"), scratch_path("open/link")};
        for (size_t i = 0; i < HR_COUNT(paths); i++) {
            char text[4096];
            if (kind == READER)
                snprintf(text, sizeof text, "%s=%s", option->name, paths[i]);
            else
                snprintf(text, sizeof text, "%s%s(%s%s=\"%s\")", kind == FORMAT ? "format=" : "",
                         owner, needs_first ? "\"open/tokenizer.json\", " : "",
                         option->type == HR_OPT_REST ? "\"open/registered\", own" : option->name,
                         paths[i]);
            int outcome = read_in_open("open/names.txt", kind == STEP ? "format=text" : text,
                                       kind == STEP ? text : NULL);
            cr_expect(outcome == HR_EINVAL && (strstr(err.message, "a loaded program may not") ||
                                               strstr(err.message, "is set by a reader op")),
                      "%s gives %d: %s", text, outcome, err.message);
        }
    }
    return tried;
}

Test(rights, no_option_of_the_catalogue_reaches_a_forbidden_path)
{
    enter_scratch();
    register_plugin();
    scratch_text("open/names.txt", "a.jpg 0\n");
    scratch_text("open/tokenizer.json", CHAT_TOKENIZER);
    link_to("closed/words.txt", "open/link");
    cr_assert_eq(read_in_open("open/names.txt", "format=text",
                              "plugin(\"open/registered\", own=\"open/words.txt\")"),
                 1, "%s", err.message);
    int events = watch("closed"), tried = try_paths(READER, NULL, hr_reader_option_table);
    for (const hr_format *const *each = hr_formats; *each; each++)
        tried += try_paths(FORMAT, (*each)->name, (*each)->options);
    for (const hr_parser *const *each = hr_parsers; *each; each++)
        tried += try_paths(STEP, (*each)->name, (*each)->options);
    cr_assert_geq(tried, 13);
    cr_assert(!was_touched(events));
}

Test(rights, a_template_beside_a_tokenizer_needs_the_right_too)
{
    enter_scratch();
    scratch_text("open/tokenizer.json", CHAT_TOKENIZER);
    scratch_text("open/chats.jsonl", CHAT_ROWS);
    const char *chain = "chat(open) | select(ids) | cast(uint8)";
    cr_assert_eq(read_in_open("open/chats.jsonl", "seed=1", chain), 3, "%s", err.message);
    link_to("closed/words.txt", "open/chat_template.jinja");
    int events = watch("closed");
    assert_fails(read_in_open("open/chats.jsonl", "seed=1", chain), "may not read");
    cr_assert(!was_touched(events));
}

Test(rights, a_sidecar_needs_the_right_too)
{
    enter_scratch();
    static const uint8_t record[] = {0x0a, 0x23, 0xd7, 0xce, 4, 0, 0, 0, 'd', 'a', 't', 'a'};
    scratch_file("open/a.rec", record, sizeof record);
    scratch_text("open/b.bin", "some tokens.");
    static const uint8_t image[3073];
    scratch_file("open/c.bin", image, sizeof image);
    link_to("closed/words.txt", "open/a.idx");
    link_to("closed/words.txt", "open/b.idx");
    link_to("closed/words.txt", "open/batches.meta.txt");
    int events = watch("closed");
    assert_fails(read_in_open("open/b.bin", "seed=1", NULL), "may not read 'open/b.idx'");
    assert_fails(read_in_open("open/c.bin", "format=cifar", NULL), "may not read 'open/batches");
    (void)read_in_open("open/a.rec", "shuffle=true", NULL);
    cr_assert(!was_touched(events));
}

Test(rights, stored_indexes_are_used_and_made_only_where_that_is_allowed)
{
    enter_scratch();
    enum { LINE = 1 << 20, LINES = 5 };
    static char lines[LINES * LINE];
    for (size_t i = 0; i < sizeof lines; i++) lines[i] = (i + 1) % LINE ? 'x' : '\n';
    scratch_file("open/large.txt", lines, sizeof lines);
    link_to("closed", "open/.headrace");
    scratch_text("closed/large.txt.record-index", "no index");
    setenv("XDG_CACHE_HOME", scratch_path("closed"), 1);
    int events = watch("closed");
    cr_assert_eq(read_in_open("open/large.txt", "weights=1", NULL), LINES, "%s", err.message);
    cr_assert(!was_touched(events));
    setenv("XDG_CACHE_HOME", scratch_path("open/cache"), 1);
    cr_assert_eq(read_in_open("open/large.txt", "weights=1", NULL), LINES);
    cr_assert(!access("open/cache/headrace/record-index", F_OK));
}

Test(rights, a_glob_may_match_files_that_are_allowed_one_by_one)
{
    enter_scratch();
    scratch_text("closed/a.txt", "1\n");
    scratch_text("closed/b.txt", "2\n");
    use_executor(.readable = HR_NAMES("closed/a.txt", "closed/b.txt"));
    cr_assert_eq(read_all("closed/?.txt", "seed=1", NULL), 2, "%s", err.message);
}

Test(rights, a_link_outside_is_not_replaced_though_it_leads_inside)
{
    scratch_text("open/w", "");
    link_to("open/w", "link");
    assert_fails(save_to("link"), "may not write");
    cr_assert_gt(readlink(scratch_path("link"), (char[8]){0}, 8), 0);
}

/* The host opens "closed/words.txt", and a loaded program parses it. */
static hr_status parse_the_hosts_source(const char *chain)
{
    open_allowing(NULL);
    scratch_text("open/words.txt", "3\n4\n");
    hr_add_op(p, "open_files", HR_STRING("file_names", "closed/words.txt"), HR_OUT("Out", "files"));
    start(p);
    hr_program_free(p);
    p = hr_program_create();
    hr_add_op(p, "open_files", HR_STRING("file_names", "unused"), HR_OUT("Out", "files"));
    const char *reader =
        decorate("create_parser_reader", "files", HR_STRING("parser_chain", chain));
    hr_add_op(p, "read", HR_IN("Reader", reader),
              HR_OUT("Out", hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1})));
    /* Leaves the host's reader in its place. */
    hr_block_desc *block = hr_program_block(hr_program_startup(p), 0);
    block->ops++, block->n_ops--;
    return run_loaded();
}

Test(rights, steps_of_a_loaded_program_are_restricted_on_the_hosts_own_source)
{
    enter_scratch();
    assert_ok(parse_the_hosts_source("tokenize(\"open/words.txt\")"), err);
    assert_fails(parse_the_hosts_source("tokenize(\"closed/words.txt\")"),
                 "may not read 'closed/words.txt'");
}

Test(rights, a_models_folder_gives_only_a_tokenizer_that_may_be_read)
{
    enter_scratch();
    static const char json[] = "{\"model\": {\"vocab\": {\"?\": 0}, \"unk_token\": \"?\"}}";
    scratch_text("open/model/tokenizer.json", json);
    const char *closed = scratch_text("closed/tokenizer.json", json);
    cr_assert(!symlink(closed, scratch_path("open/linked/tokenizer.json")));
    assert_ok(parse_the_hosts_source("tokenize(\"open/model\")"), err);
    assert_fails(parse_the_hosts_source("tokenize(\"closed\")"), "may not read");
    assert_fails(parse_the_hosts_source("tokenize(\"open/linked\")"), "may not read");
}

/* The identity in the cache file of a chain with that option. */
static uint64_t identity_with_comment(const char *comment)
{
    char chain[200];
    snprintf(chain, sizeof chain,
             "csv(header=false, label=0, drop=1, comment=\"%s\") | cache(file=\"open/kept\")",
             comment);
    (void)parse_the_hosts_source(chain);
    uint64_t header[3];
    FILE *file = fopen("open/kept", "rb");
    cr_assert(file, "%s", err.message);
    cr_assert_eq(fread(header, sizeof header, 1, file), 1);
    fclose(file);
    return header[2];
}

Test(rights, a_cache_file_tells_nothing_of_what_an_option_happens_to_name)
{
    enter_scratch();
    scratch_text("closed/secret", "1");
    uint64_t before = identity_with_comment("closed/secret");
    scratch_text("closed/secret", "22");
    cr_assert_eq(identity_with_comment("closed/secret"), before);

    char url[URL_BYTES];
    int server = listen_on_loopback(url);
    cr_assert_neq(identity_with_comment(url), before);
    cr_assert_lt(accept(server, NULL, NULL), 0);
}
