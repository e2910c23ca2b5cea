#include "readers/tar/listing.h"

#include "readers/tar/walk.h"

#include <stdlib.h>

/* As many symbolic links in a row as Linux follows. */
#define MOST_LINKS 40

/* The latest entry of each name. */
typedef struct name_table {
    hr_string_table names;
    hr_buf entries; /* of int64_t, by the name's number */
    hr_buf path;    /* room for tidy() */
    hr_arena arena;
} name_table;

/* Writes a path without "." and repeated slashes, and with ".." applied where it can be. */
static bool tidy(const char *path, hr_buf *into)
{
    into->size = 0;
    if (!hr_buf_room(into, strlen(path) + 1)) return false;
    size_t fixed = 0; /* the ".." at its start */
    for (size_t size; *path; path += size + (path[size] == '/')) {
        size = strcspn(path, "/");
        bool up = size == 2 && path[0] == '.' && path[1] == '.';
        if (!size || (size == 1 && path[0] == '.')) continue;
        if (up && into->size > fixed) {
            const uint8_t *slash = memrchr(into->data, '/', into->size - 1);
            into->size = slash ? (size_t)(slash + 1 - into->data) : 0;
            continue;
        }
        memcpy(into->data + into->size, path, size);
        into->size += size;
        into->data[into->size++] = '/';
        if (up) fixed = into->size;
    }
    return true;
}

static bool remember(name_table *table, const char *name, int64_t entry)
{
    if (!tidy(name, &table->path)) return false;
    hr_bytes path = {table->path.data, table->path.size};
    int64_t number = hr_string_table_intern(&table->names, &table->arena, path);
    if (number < 0) return false;
    if ((size_t)number == HR_BUF_COUNT(table->entries, int64_t))
        return hr_buf_append(&table->entries, &entry, sizeof entry);
    HR_BUF_ITEMS(table->entries, int64_t)[number] = entry;
    return true;
}

/* Sets the target of a link to the entry that it names, which may be another link. */
static bool look_up(name_table *table, hr_tar_entry *link)
{
    if (!link->link) return true;
    if (!tidy(link->link, &table->path)) return false;
    hr_bytes path = {table->path.data, table->path.size};
    int64_t number = hr_string_table_find(&table->names, path);
    if (number >= 0) link->target = HR_BUF_ITEMS(table->entries, int64_t)[number];
    return true;
}

/* A hard link means the file that had the name then, and a symbolic one the last to have it. */
static bool resolve_links(hr_tar_listing *listing)
{
    hr_tar_entry *entries = hr_tar_entries(listing);
    int64_t count = (int64_t)hr_tar_entry_count(listing);
    name_table table = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < count; i++) {
        if (entries[i].kind == HR_TAR_HARD_LINK) ok = look_up(&table, &entries[i]);
        if (ok && entries[i].name) ok = remember(&table, entries[i].name, i);
    }
    for (int64_t i = 0; ok && i < count; i++)
        if (entries[i].kind == HR_TAR_SYMBOLIC_LINK) ok = look_up(&table, &entries[i]);
    for (int64_t i = 0; i < count; i++) {
        int64_t at = i;
        for (int links = 0; at >= 0 && hr_tar_is_link(entries[at].kind); links++)
            at = links < MOST_LINKS ? entries[at].target : -1;
        entries[i].target = at;
    }
    hr_buf_free(&table.entries);
    hr_buf_free(&table.path);
    hr_arena_free(&table.arena);
    return ok;
}

static bool add_member(hr_tar_listing *listing, int64_t offset, const hr_tar_member *member)
{
    hr_arena *arena = &listing->arena;
    const char *name = hr_arena_strndup(arena, (const char *)member->name.data, member->name.size);
    if (!name) return false;
    hr_tar_entry entry = {.offset = offset,
                          .length = (int64_t)member->end,
                          .name = name,
                          .key_size = member->key.size < strlen(name) ? member->key.size : 0,
                          .kind = member->kind,
                          .target = (int64_t)hr_tar_entry_count(listing)};
    if (hr_tar_is_link(member->kind)) {
        bool symbolic = member->kind == HR_TAR_SYMBOLIC_LINK;
        const char *slash = symbolic ? strrchr(name, '/') : NULL;
        entry.target = -1;
        /* An absolute one leads out of the archive. */
        if (!symbolic || !hr_starts_with(member->link, "/", 1)) {
            entry.link = hr_arena_printf(arena, "%.*s%.*s", slash ? (int)(slash + 1 - name) : 0,
                                         name, (int)member->link.size, member->link.data);
            if (!entry.link) return false;
        }
    }
    return hr_buf_append(&listing->entries, &entry, sizeof entry);
}

static bool add_damage(hr_tar_listing *listing, int64_t offset, const char *problem)
{
    hr_tar_entry entry = {.offset = offset, .problem = problem};
    return hr_buf_append(&listing->entries, &entry, sizeof entry);
}

hr_status hr_tar_list(const hr_input *input, hr_tar_listing *listing, hr_error *err)
{
    hr_tar_walk walk = {.input = input, .window.read_bytes = 8 * HR_TAR_BLOCK};
    int64_t size = hr_file_size(input->file);
    hr_status rc = HR_OK;
    bool ok = true, has_links = false, lost = false, closed = !size;
    listing->entries.size = 0;
    while (ok) {
        hr_tar_member member;
        hr_tar_result result = HR_TAR_SHORT;
        rc = hr_tar_walk_next(&walk, &member, &result, err);
        if (rc) break;
        if (result == HR_TAR_SHORT || walk.next > size) {
            /* A file that ends without a block of zeros has lost members. */
            if (!lost && (!closed || size - walk.offset >= HR_TAR_BLOCK))
                ok = add_damage(listing, walk.offset, "the file is cut off");
            break;
        }
        if (result == HR_TAR_CORRUPT && !lost)
            ok = add_damage(listing, walk.offset, "no valid tar header starts here");
        if (result == HR_TAR_MEMBER && member.kind != HR_TAR_OTHER) {
            ok = add_member(listing, walk.offset, &member);
            has_links |= hr_tar_is_link(member.kind);
        }
        closed = result == HR_TAR_ZEROS;
        if (!closed) lost = result == HR_TAR_CORRUPT;
    }
    hr_tar_walk_close(&walk);
    if (!rc && (!ok || (has_links && !resolve_links(listing)))) rc = hr_no_memory(err);
    listing->complete = !rc;
    return rc;
}

void hr_tar_listing_free(hr_tar_listing *listing)
{
    hr_buf_free(&listing->entries);
    hr_arena_free(&listing->arena);
}

static int by_offset(const void *offset, const void *entry)
{
    int64_t a = *(const int64_t *)offset, b = ((const hr_tar_entry *)entry)->offset;
    return (a > b) - (a < b);
}

const hr_tar_entry *hr_tar_entry_at(const hr_tar_listing *listing, int64_t offset)
{
    size_t count = hr_tar_entry_count(listing);
    if (!count) return NULL;
    return bsearch(&offset, hr_tar_entries(listing), count, sizeof(hr_tar_entry), by_offset);
}
