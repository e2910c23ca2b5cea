#include "io/remote/reply.h"

#include "core/base/number.h"
#include "core/base/span.h"
#include "io/files/url.h"
#include "io/remote/s3/xml.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

uint64_t hr_revision_tag(hr_bytes text)
{
    size_t from = hr_starts_with(text, "W/", 2) ? 2 : 0;
    if (text.size - from >= 2 && text.data[from] == '"') {
        from++;
        text.size--;
    }
    return text.size > from ? XXH3_64bits(text.data + from, text.size - from) | 1 : 0;
}

/* The digits that `text` starts with, or -1. */
static int64_t leading_number(hr_bytes text)
{
    size_t length = 0;
    int64_t value;
    while (length < text.size && text.data[length] >= '0' && text.data[length] <= '9') length++;
    return length < 19 && hr_parse_int64((const char *)text.data, length, &value) ? value : -1;
}

/* What follows the first `mark`; empty if there is none. */
static hr_bytes after(hr_bytes text, char mark)
{
    const uint8_t *at = memchr(text.data, mark, text.size);
    size_t skipped = at ? (size_t)(at + 1 - text.data) : text.size;
    return hr_trim((hr_bytes){text.data + skipped, text.size - skipped});
}

static bool is_header(hr_bytes line, const char *name)
{
    return hr_bytes_alike((hr_bytes){line.data, HR_MIN(line.size, strlen(name))},
                          hr_text_bytes(name));
}

static bool is_one_of(hr_bytes word, const char *words)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (hr_bytes_alike(word, (hr_bytes){(const uint8_t *)words, length})) return true;
    }
    return false;
}

/* Stores repeat whatever the uploader wrote here, so other words, such as "utf-8", mean nothing. */
static void take_encoding(struct hr_reply_head *head, hr_bytes value)
{
    head->unreadable = is_one_of(value, "br deflate compress");
    head->encoded = head->unreadable || is_one_of(value, "gzip x-gzip zstd");
}

void hr_reply_add_header(hr_reply *reply, hr_bytes line)
{
    struct hr_reply_head *head = &reply->head;
    hr_bytes value = after(line, ':');
    if (reply->judged) return; /* a trailer */
    if (hr_starts_with(line, "HTTP/", 5)) {
        /* It may follow a proxy's reply, or a redirection. */
        int64_t status = leading_number(after(line, ' '));
        *head = (struct hr_reply_head){.status = (int)HR_MIN(status, 999), -1, -1, -1, -1};
    } else if (!hr_trim(line).size) {
        head->ended = true;
    } else if (is_header(line, "content-length:")) {
        head->length = leading_number(value);
    } else if (is_header(line, "content-range:")) {
        head->first = leading_number(after(value, ' '));
        head->last = leading_number(after(value, '-'));
        head->total = leading_number(after(value, '/'));
    } else if (is_header(line, "etag:")) {
        head->etag = hr_revision_tag(value);
        head->transformed |= hr_starts_with(value, "W/", 2);
    } else if (is_header(line, "content-encoding:")) {
        take_encoding(head, value);
    } else if (is_header(line, "x-goog-stored-content-encoding:")) {
        head->transformed |= !is_one_of(value, "identity");
    } else if (is_header(line, "last-modified:")) {
        head->modified = hr_revision_tag(value);
    } else if (is_header(line, "retry-after:")) {
        head->retry_seconds = leading_number(value);
    } else if (is_header(line, "x-amz-bucket-region:") && value.size < sizeof head->region) {
        snprintf(head->region, sizeof head->region, "%.*s", (int)value.size, value.data);
    }
}

static bool has_content(const hr_reply *reply)
{
    return reply->head.status == 200 || (reply->head.status == 206 && !reply->request->query);
}

static hr_status changed(hr_request *request)
{
    return hr_fail(&request->error, HR_EIO, "the object has changed since it was opened");
}

static hr_status wrong_length(hr_request *request)
{
    return hr_fail(
        &request->error, HR_EIO,
        "the reply is not as long as the object or its range; the object has changed, or "
        "something on the way alters it");
}

static hr_status too_large(const hr_reply *reply)
{
    hr_error *err = &reply->request->error;
    if (reply->request->query) return hr_fail(err, HR_EIO, "the listing's page is too long");
    hr_error_set(err, HR_EIO,
                 "the server does not answer range requests, which an object of over %" PRId64
                 " MiB needs",
                 HR_LARGEST_REPLY >> 20);
    if (reply->head.transformed)
        hr_error_append(err, "; if it is stored with a Content-Encoding, remove that, so that the "
                             "server does not decompress it");
    return HR_EIO;
}

static bool tags_differ(hr_revision a, hr_revision b)
{
    return a.tag && b.tag && a.tag != b.tag;
}

static hr_status agree(hr_request *request, hr_revision found)
{
    hr_revision *known = &request->revision;
    if ((known->size >= 0 && found.size >= 0 && known->size != found.size) ||
        tags_differ(*known, found) || (request->listed && tags_differ(*request->listed, found)))
        return changed(request);
    if (known->size < 0 && !request->body.size) known->encoded = found.encoded;
    if (known->encoded != found.encoded)
        return hr_fail(&request->error, HR_EIO,
                       "the server sends it with a Content-Encoding at one time, and without at "
                       "another");
    if (known->size < 0) known->size = found.size;
    if (!known->tag) known->tag = found.tag;
    return HR_OK;
}

/* Some servers send a range with the status of a whole object. */
static bool is_ranged(const struct hr_reply_head *head)
{
    bool part = head->first > 0 || (head->first == 0 && head->last + 1 < head->total);
    return head->status == 206 || (part && (head->length < 0 || head->length != head->total));
}

/* A whole reply may be of another size than the listed one, if it is decompressed on its way. */
static bool fits_listing(const hr_reply *reply, int64_t size)
{
    const hr_revision *listed = reply->request->listed;
    if (!listed || size == listed->size) return true;
    bool vouched = listed->tag && reply->head.etag == listed->tag && size > listed->size;
    return !is_ranged(&reply->head) && (reply->head.transformed || vouched);
}

/* Whoever names such a file expects its compressed bytes. */
static bool is_named_for_encoding(const char *address)
{
    hr_bytes path = hr_url_split(address).path;
    return path.size > 3 && memcmp(path.data + path.size - 3, ".br", 3) == 0;
}

/* A body of another length than its range has other bytes too. */
static hr_status check_length(hr_reply *reply, int64_t next)
{
    const struct hr_reply_head *head = &reply->head;
    int64_t size = reply->request->revision.size, asked = HR_MIN(reply->request->end, size) - next;
    bool ranged = is_ranged(head);
    int64_t promised = ranged ? HR_MIN(head->last + 1, size) - next : size;
    if (head->length >= 0)
        return head->length == promised || head->length == asked ? HR_OK
                                                                 : wrong_length(reply->request);
    reply->counting = promised <= HR_LARGEST_REPLY;
    reply->uncounted = promised;
    return HR_OK;
}

/* Decides, before the first byte of content is taken, whether it is what was asked for. */
static hr_status judge(hr_reply *reply)
{
    hr_request *request = reply->request;
    const struct hr_reply_head *head = &reply->head;
    int64_t next = request->begin + (int64_t)request->body.size;
    reply->judged = true;
    reply->expected = -1;
    if (request->query) return HR_OK;
    if (head->unreadable && !is_named_for_encoding(request->address))
        return hr_fail(&request->error, HR_EIO,
                       "its Content-Encoding cannot be read; store it plain, or with gzip or zstd");
    bool ranged = is_ranged(head), first_contact = request->revision.size < 0;
    hr_revision found = {ranged ? head->total : head->length,
                         head->etag ? head->etag : head->modified, head->encoded};
    if (agree(request, found)) return HR_EIO;
    if (found.size >= 0 && !fits_listing(reply, found.size)) return changed(request);
    int64_t size = request->revision.size;
    if (ranged && (head->first != next || head->last < next || size <= next))
        return hr_fail(&request->error, HR_EIO, "the server answered with a wrong range");
    if (!ranged && size > HR_LARGEST_REPLY) return too_large(reply);
    if (!ranged) reply->skip = next;
    if (!ranged && first_contact) {
        request->whole = true;
        request->end = HR_LARGEST_REPLY;
    }
    if (size < 0) return HR_OK;
    if (check_length(reply, next)) return HR_EIO;
    reply->expected = HR_MIN(request->end, size) - request->begin;
    size_t capacity = (size_t)reply->expected;
    if (request->landing || request->body.capacity >= capacity) return HR_OK;
    return hr_buf_set_capacity(&request->body, capacity) ? HR_OK : hr_no_memory(&request->error);
}

/* False when out of memory. */
static bool store(hr_request *request, const uint8_t *bytes, size_t size)
{
    hr_landing *landing = request->landing;
    if (!landing) return hr_buf_append(&request->body, bytes, size);
    pthread_mutex_lock(&landing->lock);
    if (landing->memory) memcpy(landing->memory + request->body.size, bytes, size);
    pthread_mutex_unlock(&landing->lock);
    request->body.size += size;
    return true;
}

bool hr_reply_add_body(hr_reply *reply, hr_bytes bytes)
{
    hr_request *request = reply->request;
    if (!has_content(reply)) {
        size_t kept = HR_MIN(bytes.size, sizeof reply->complaint - reply->complaint_size);
        memcpy(reply->complaint + reply->complaint_size, bytes.data, kept);
        reply->complaint_size += kept;
        return kept || !bytes.size;
    }
    if (!reply->judged && judge(reply)) return false;
    reply->uncounted -= (int64_t)bytes.size;
    if (reply->counting && reply->uncounted < 0) return !wrong_length(request);
    size_t skipped = (size_t)HR_MIN(reply->skip, (int64_t)bytes.size);
    reply->skip -= (int64_t)skipped;
    size_t room = (size_t)(reply->expected < 0 ? HR_LARGEST_REPLY : reply->expected);
    size_t taken = HR_MIN(bytes.size - skipped, room - HR_MIN(room, request->body.size));
    if (!store(request, bytes.data + skipped, taken)) return !hr_no_memory(&request->error);
    if (skipped + taken < bytes.size && reply->expected < 0) too_large(reply);
    return reply->counting || skipped + taken == bytes.size;
}

/* Copies the text of an element of the error, if it fits. */
static void take_word(const hr_reply *reply, const char *name, char *into, size_t room)
{
    hr_bytes rest = {(const uint8_t *)reply->complaint, reply->complaint_size}, word;
    if (hr_xml_find(&rest, name, &word) && word.size < room)
        snprintf(into, room, "%.*s", (int)word.size, word.data);
}

/* Only S3's code word is repeated: the rest of an error's body may quote the credentials. */
static hr_verdict explain(hr_reply *reply)
{
    hr_request *request = reply->request;
    int status = reply->head.status;
    bool missing = status == 404 || status == 410;
    bool seen = request->revision.size >= 0 || request->listed;
    if (seen && !request->query && (missing || status == 416)) {
        changed(request);
        return HR_REPLY_FINAL;
    }
    char *code = reply->code;
    take_word(reply, "Code", code, sizeof reply->code);
    if (code[strspn(code, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")]) *code = '\0';
    if (!reply->head.region[0])
        take_word(reply, "Region", reply->head.region, sizeof reply->head.region);
    hr_error_set(&request->error, missing ? HR_ENOTFOUND : HR_EIO, "%s (HTTP %d%s%s)",
                 missing                          ? "not found"
                 : status == 401 || status == 403 ? "access is denied"
                                                  : "the request failed",
                 status, *code ? " " : "", code);
    if (status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505) ||
        strcmp(code, "RequestTimeout") == 0)
        return HR_REPLY_RETRY;
    return missing ? HR_REPLY_FINAL : HR_REPLY_DENIED;
}

hr_verdict hr_reply_finish(hr_reply *reply)
{
    hr_request *request = reply->request;
    if (request->error.status) return HR_REPLY_FINAL;
    if (reply->head.status == 416 && reply->head.total <= 0 && !request->query &&
        request->revision.size < 0 && !request->listed) {
        request->revision.size = 0; /* an empty object has no first byte */
        return HR_REPLY_FINAL;
    }
    if (!has_content(reply)) return explain(reply);
    if ((!reply->judged && judge(reply)) || request->query) return HR_REPLY_FINAL;
    int64_t size = (int64_t)request->body.size;
    if (reply->expected < 0 && reply->skip) {
        changed(request);
        return HR_REPLY_FINAL;
    }
    if (reply->expected < 0 && fits_listing(reply, size)) {
        request->revision.size = size;
        return HR_REPLY_FINAL;
    }
    if (reply->expected < 0 && size > request->listed->size) {
        wrong_length(request);
        return HR_REPLY_FINAL;
    }
    if (!reply->uncounted) reply->counting = false;
    if (size == reply->expected && !reply->counting) return HR_REPLY_FINAL;
    hr_error_set(&request->error, HR_EIO, "the server sent less than was asked for");
    return HR_REPLY_RETRY;
}
