/* A target for the text that URLs bring with them: replies, listings, profiles, keys and URLs
 * themselves. It calls their parsers alone, makes no request and runs no command. */
#include "core/base/span.h"
#include "io/files/url.h"
#include "io/remote/hub/route.h"
#include "io/remote/hub/tree.h"
#include "io/remote/reply.h"
#include "io/remote/s3/credential_process.h"
#include "io/remote/s3/xml.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

static hr_bytes take_line(hr_bytes *rest)
{
    const uint8_t *end = memchr(rest->data, '\n', rest->size);
    hr_bytes line = {rest->data, end ? (size_t)(end + 1 - rest->data) : rest->size};
    *rest = (hr_bytes){rest->data + line.size, rest->size - line.size};
    return line;
}

static bool take_reply(hr_bytes rest, hr_request request)
{
    request.address = "s3://b/a";
    hr_reply reply = {.request = &request};
    while (rest.size && !reply.head.ended) hr_reply_add_header(&reply, take_line(&rest));
    size_t half = rest.size / 2;
    if (hr_reply_add_body(&reply, (hr_bytes){rest.data, half}))
        hr_reply_add_body(&reply, (hr_bytes){rest.data + half, rest.size - half});
    bool valid = hr_reply_finish(&reply) == HR_REPLY_FINAL && !request.error.status;
    require(request.error.status != HR_ENOMEM, "%s", request.error.message);
    require(!valid || request.query ||
                (int64_t)request.body.size ==
                    HR_MIN(request.end, request.revision.size) - request.begin,
            "a reply was accepted with another length than that of its range");
    hr_buf_free(&request.body);
    return valid;
}

/* As the answer to a first range, with and without a listing, a later one, and a page of a listing.
 */
static bool try_reply(hr_bytes text)
{
    hr_revision listed = {9, hr_revision_tag(hr_text_bytes("a")), false};
    return take_reply(text, (hr_request){.end = 4, .revision.size = -1}) +
           take_reply(text, (hr_request){.end = 4, .revision.size = -1, .listed = &listed}) +
           take_reply(text, (hr_request){.begin = 2, .end = 6, .revision.size = 9}) +
           take_reply(text, (hr_request){.query = "", .revision.size = -1});
}

static bool try_listing(hr_bytes rest)
{
    hr_buf text = {0};
    for (hr_bytes entry, key; hr_xml_find(&rest, "Contents", &entry);) {
        if (!hr_xml_find(&entry, "Key", &key)) continue;
        for (int encoded = 0; encoded < 2; encoded++)
            require(hr_xml_text(key, encoded, &text) && text.size <= key.size, "a key grew");
    }
    bool valid = text.size;
    hr_buf_free(&text);
    return valid;
}

/* Renewing reads the two files that it is given, and no variable. */
static bool try_profile(void)
{
    hr_aws_config config = {
        .profile = "a", .credentials_file = "profile", .config_file = "profile"};
    return hr_aws_config_renew(&config);
}

static bool try_command(hr_bytes text)
{
    char *command = strndup((const char *)text.data, text.size);
    hr_buf words = {0};
    bool valid = !hr_command_split(command, &words, NULL);
    require(!valid || !words.data[words.size - 1], "the last word of a command has no end");
    hr_buf_free(&words);
    free(command);
    return valid;
}

static bool try_keys(hr_bytes text)
{
    hr_buf padded = {0};
    hr_process_keys result;
    bool valid = hr_buf_append(&padded, text.data, text.size) &&
                 !hr_process_keys_parse((hr_bytes){padded.data, padded.size}, &result, NULL);
    require(!valid || (result.keys.id[0] && !strpbrk(result.keys.token, "\r\n")),
            "keys were accepted that cannot go into a header");
    hr_buf_free(&padded);
    return valid;
}

/* The replies to one request follow each other, each with its headers alone. */
static bool try_route(hr_bytes rest)
{
    static const hr_hub_settings hub = {"https://hub.invalid",
                                        .origin_size = sizeof "https://hub.invalid" - 1};
    hr_buf next_page = {0};
    hr_hub_route route = {&hub, "https://hub.invalid/a/b?c",
                          .next_page = rest.size % 2 ? &next_page : NULL};
    hr_hub_traffic traffic = {0};
    hr_hub_hop hop = {0};
    bool served = false;
    while (rest.size) {
        hr_url url = hr_url_split(hr_hub_hop_begin(&hop, &route));
        require(hr_bytes_alike(url.scheme, hr_text_bytes("https://")), "a redirect left TLS");
        require(!hop.at_hub || (!url.user.size && hr_bytes_alike(url.host, LITERAL("hub.invalid"))),
                "the token would go to another host");
        hr_reply reply = {0};
        while (rest.size && !reply.head.ended) {
            hr_bytes line = take_line(&rest);
            hr_reply_add_header(&reply, line);
            hr_hub_hop_add_header(&hop, &route, line);
        }
        hr_hub_hop_end(&hop, &route, &traffic, reply.head.status, 0, NULL);
        served |= route.has_served;
    }
    hr_hub_traffic_free(&traffic);
    hr_hub_route_forget(&route);
    hr_buf_free(&hop.location);
    hr_buf_free(&next_page);
    return served;
}

static bool leaves_folder(const char *path)
{
    const char *dots = strstr(path, "..");
    while (dots && ((dots > path && dots[-1] != '/') || (dots[2] && dots[2] != '/')))
        dots = strstr(dots + 1, "..");
    return dots != NULL;
}

/* As a page of the Hub's listing, as a cached listing, and as the description of a revision. */
static bool try_tree(hr_bytes text)
{
    hr_buf padded = {0};
    hr_hub_tree tree = {0};
    char commit[HR_HUB_ID_BYTES];
    require(hr_buf_append(&padded, text.data, text.size), "out of memory");
    text.data = padded.data;
    bool valid = !hr_hub_tree_add_page(&tree, text) || !hr_hub_tree_add_cached(&tree, text) ||
                 !hr_hub_commit_parse(text, commit);
    for (size_t i = 0; i < tree.paths.count; i++) {
        require(!leaves_folder(hr_string_table_text(&tree.paths, i)), "a path leaves the cache");
        require(hr_hub_tree_find(&tree, hr_hub_parent(tree.paths.strings[i])), "a folder is lost");
        hr_hub_tree_depth(&tree, tree.paths.strings[i]);
    }
    hr_hub_tree_free(&tree);
    hr_buf_free(&padded);
    return valid;
}

static bool try_url(hr_bytes text)
{
    char *url = strndup((const char *)text.data, text.size);
    bool valid = hr_is_url(url) && !hr_url_check(url, NULL);
    hr_url parts = valid ? hr_url_split(url) : (hr_url){0};
    require(!valid || parts.scheme.size + parts.user.size + parts.host.size + parts.path.size +
                              parts.query.size ==
                          strlen(url),
            "the parts of a URL do not add up to it");
    hr_hub_name name;
    if (valid && hr_is_hub(url)) {
        valid = !hr_hub_name_parse(url, &name, NULL);
        require(!valid || !(leaves_folder(name.path) || leaves_folder(name.revision)),
                "a URL leaves the cache");
    }
    free(url);
    return valid;
}

static bool run(hr_bytes input)
{
    fuzz_job given;
    if (!job_parse(input, &given) || !given.file_count) return false;
    const job_file *file = &given.files[0];
    if (strcmp(file->name, "reply") == 0) return try_reply(file->content);
    if (strcmp(file->name, "listing") == 0) return try_listing(file->content);
    if (strcmp(file->name, "route") == 0) return try_route(file->content);
    if (strcmp(file->name, "tree") == 0) return try_tree(file->content);
    if (strcmp(file->name, "url") == 0) return try_url(file->content);
    if (strcmp(file->name, "command") == 0) return try_command(file->content);
    if (strcmp(file->name, "keys") == 0) return try_keys(file->content);
    return job_write(&given) && try_profile();
}

static void seeds(seed_list *list)
{
    static const char *const texts[][2] = {
        {"reply",
         "HTTP/1.1 206 Partial\r\nContent-Range: bytes 2-5/9\r\nETag: W/\"a\"\r\n\r\ncdef"},
        {"reply", "HTTP/2 200\r\ncontent-length: 9\r\nlast-modified: a\r\nretry-after: 1\r\n"
                  "x-amz-bucket-region: a-1\r\n\r\n<Code>a</Code><Region>b</Region>"},
        {"reply", "HTTP/1.1 200 OK\r\nETag: \"a\"\r\nContent-Encoding: gzip\r\n"
                  "x-goog-stored-content-encoding: gzip\r\n\r\nabcdefghijk"},
        {"listing", "<Contents><Key>a%2Fb+&amp;&#233;&#x1F600;</Key></Contents>"},
        {"profile", "[a]\naws_access_key_id = A\naws_secret_access_key=B\n# c\n[profile a]\ns3 =\n"
                    "  region = x\nregion = y\n"},
        {"profile",
         "[a]\ncredential_process = a\n b\naws_access_key_id=A\naws_secret_access_key=B\n"
         "role_arn = r\nservices = s\ns3 =\n addressing_style = path\n"
         "[services s]\ns3 =\n endpoint_url = http://a\n"},
        {"command", "a\\ b 'c \"' \"d\\\"\\e\" ''"},
        {"keys",
         "{\"Version\": 1, \"AccessKeyId\": \"a\", \"SecretAccessKey\": \"b\\/\", \"c\": [{}], "
         "\"SessionToken\": null, \"Expiration\": \"2030-01-31T12:00:00.5+01:00\"}"},
        {"url", "https://a:b@example.invalid:1/c%20d?e#f"},
        {"route",
         "HTTP/1.1 307 -\nLocation: /d\nRateLimit: \"api\";r=0;t=5, \"b\";r=1\n\n"
         "HTTP/1.1 302 -\nLocation: //store.invalid/e\n\nHTTP/1.1 403 -\n\n"
         "HTTP/1.1 401 -\nX-Error-Code: GatedRepo\nX-Error-Message: Invalid credentials\n\n"
         "HTTP/1.1 302 -\nLocation: https://hub.invalid/f\n\n"
         "HTTP/1.1 200 -\nLink: <a?b>; rel=\"prev\", <c?d>; rel=\"next\"\n\n"},
        {"tree", "[{\"type\": \"directory\", \"path\": \"a\"}, {\"type\": \"file\", \"size\": 1, "
                 "\"path\": \"a/.b\", \"oid\": \"c\", \"lfs\": {\"oid\": \"d\"}}]"},
        {"tree", "{\"format_version\": 1, \"files\": {\"a/b\": {\"size\": 1, \"blob_id\": "
                 "\"0123456789abcdef0123456789abcdef01234567\", \"lfs_sha256\": \"\"}}}"},
        {"tree", "{\"sha\": \"0123456789abcdef0123456789abcdef01234567\"}"},
        {"url", "hf://datasets/a/b@refs/pr/1/c/../d*"},
        {"url", "hf://datasets/a/b@c%2Fd/./e"},
        {"url", "s3://bucket/a{1,2}*"}};
    for (size_t i = 0; i < HR_COUNT(texts); i++) {
        seed_job(list, "%s", texts[i][0]);
        seed_file(list, texts[i][0], (hr_bytes){(const uint8_t *)texts[i][1], strlen(texts[i][1])});
    }
}

const fuzz_target fuzz_remote = {.name = "remote", .seeds = seeds, .run = run};
