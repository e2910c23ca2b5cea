#include "io/remote/hub/route.h"

#include "core/base/number.h"
#include "core/base/span.h"
#include "io/files/url.h"

#include <stdio.h>
#include <strings.h>

#define SECOND ((int64_t)1000000000)
#define MOST_HOPS 8
#define LONGEST_TARGET 8192
/* A signed link has about a kilobyte. */
#define MOST_KEPT_TARGETS 16384
/* Twice the Hub's window. */
#define LONGEST_LIMIT_SECONDS 600

bool hr_hub_route_needs_scout(const hr_hub_route *route)
{
    return !route->has_left && !route->has_served;
}

int64_t hr_hub_route_due(const hr_hub_route *route, const hr_hub_traffic *traffic)
{
    if (route->has_left) return 0;
    return route->next_page ? traffic->api_due : traffic->files_due;
}

static void set_target(hr_hub_route *route, char *target)
{
    hr_free(route->target);
    route->target = target;
    route->turn++;
    route->has_served = false;
}

void hr_hub_route_forget(hr_hub_route *route)
{
    set_target(route, NULL);
    route->hops = 0;
    route->has_left = false;
}

void hr_hub_traffic_free(hr_hub_traffic *traffic)
{
    for (size_t i = 0; i < HR_BUF_COUNT(traffic->kept, hr_hub_route *); i++)
        hr_hub_route_forget(HR_BUF_ITEMS(traffic->kept, hr_hub_route *)[i]);
    hr_buf_free(&traffic->kept);
}

/* The file that has been kept longest makes room. False when out of memory. */
static bool keep(hr_hub_traffic *traffic, hr_hub_route *route)
{
    if (route->is_kept || route->next_page) return true;
    if (HR_BUF_COUNT(traffic->kept, hr_hub_route *) < MOST_KEPT_TARGETS) {
        route->is_kept = hr_buf_append(&traffic->kept, &route, sizeof(hr_hub_route *));
        return route->is_kept;
    }
    hr_hub_route **slot =
        HR_BUF_ITEMS(traffic->kept, hr_hub_route *) + traffic->oldest++ % MOST_KEPT_TARGETS;
    hr_hub_route_forget(*slot);
    (*slot)->is_kept = false;
    *slot = route;
    route->is_kept = true;
    return true;
}

static const char *url_of(const hr_hub_route *route)
{
    return route->target ? route->target : route->start;
}

const char *hr_hub_hop_begin(hr_hub_hop *hop, const hr_hub_route *route)
{
    *hop = (hr_hub_hop){route->turn, !route->has_left, .location = hop->location};
    return url_of(route);
}

/* ---- Headers ---- */

/* False unless the line is that header. */
static bool value_of(hr_bytes line, const char *name, hr_bytes *value)
{
    size_t size = strlen(name);
    if (line.size < size || !hr_bytes_alike((hr_bytes){line.data, size}, hr_text_bytes(name)))
        return false;
    *value = hr_trim((hr_bytes){line.data + size, line.size - size});
    return true;
}

/* Takes what lies before the next separator off `rest`. */
static hr_bytes take_until(hr_bytes *rest, char separator)
{
    const uint8_t *end = memchr(rest->data, separator, rest->size);
    hr_bytes part = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    size_t taken = part.size + (end != NULL);
    *rest = (hr_bytes){rest->data + taken, rest->size - taken};
    return hr_trim(part);
}

/* Of a limit such as `"api";r=0;t=55`, or -1. */
static int64_t parameter(hr_bytes limit, const char *name)
{
    while (limit.size) {
        hr_bytes value = take_until(&limit, ';'), key = take_until(&value, '=');
        int64_t number;
        value = hr_trim(value);
        if (hr_bytes_equal(key, hr_text_bytes(name)) && value.size < 19 &&
            hr_parse_int64((const char *)value.data, value.size, &number))
            return number;
    }
    return -1;
}

/* `r` requests remain for the next `t` seconds. */
static void take_rate_limits(struct hr_hub_head *head, hr_bytes rest)
{
    while (rest.size) {
        hr_bytes limit = take_until(&rest, ',');
        int64_t seconds = parameter(limit, "r") ? 0 : parameter(limit, "t");
        head->limit_seconds = HR_MAX(head->limit_seconds, HR_MIN(seconds, LONGEST_LIMIT_SECONDS));
    }
}

/* Of `<URL>; rel="next"`, only the query is taken, since a mirror passes on the Hub's own host. */
static bool take_next_page(hr_buf *query, hr_bytes rest)
{
    for (take_until(&rest, '<'); rest.size;) {
        hr_bytes url = take_until(&rest, '>'), relations = take_until(&rest, '<');
        if (!memmem(relations.data, relations.size, "next", 4)) continue;
        take_until(&url, '?');
        query->size = 0;
        return hr_buf_printf(query, "?%.*s", HR_SPELL(url));
    }
    return true;
}

void hr_hub_hop_add_header(hr_hub_hop *hop, const hr_hub_route *route, hr_bytes line)
{
    struct hr_hub_head *head = &hop->head;
    hr_bytes value;
    if (hr_starts_with(line, "HTTP/", 5)) { /* it may follow a proxy's reply */
        *head = (struct hr_hub_head){0};
        hop->location.size = 0;
        if (route->next_page) route->next_page->size = 0;
    } else if (value_of(line, "location:", &value)) {
        hop->location.size = 0;
        head->lacks_memory |= !hr_buf_printf(&hop->location, "%.*s", HR_SPELL(value));
    } else if (value_of(line, "link:", &value) && route->next_page) {
        head->lacks_memory |= !take_next_page(route->next_page, value);
    } else if (value_of(line, "ratelimit:", &value)) {
        take_rate_limits(head, value);
    } else if (value_of(line, "x-error-code:", &value) && value.size < sizeof head->code) {
        snprintf(head->code, sizeof head->code, "%.*s", HR_SPELL(value));
    } else if (value_of(line, "x-error-message:", &value)) {
        head->has_bad_token = hr_starts_with(value, "Invalid credentials", 19);
        head->is_disabled = hr_starts_with(value, "Access to this resource is disabled", 35);
    }
}

/* ---- Redirects ---- */

/* How much of `base` goes before a location to make it absolute. */
static size_t base_size(const char *base, const char *location)
{
    hr_url parts = hr_url_split(base);
    size_t origin = (size_t)((const char *)parts.path.data - base);
    if (hr_is_url(location)) return 0;
    if (strncmp(location, "//", 2) == 0) return parts.scheme.size - 2;
    if (*location == '/') return origin;
    size_t folder = parts.path.size;
    while (*location != '?' && folder && parts.path.data[folder - 1] != '/') folder--;
    return origin + folder;
}

/* The slash leaves no way to go on with the host, or to make a user of it. */
static bool is_at_hub(const hr_hub_settings *hub, const char *url)
{
    return strncasecmp(url, hub->endpoint, hub->origin_size) == 0 && url[hub->origin_size] == '/';
}

static hr_status check_target(const hr_hub_route *route, const char *target, hr_error *err)
{
    bool plain = strncasecmp(url_of(route), "http:", 5) == 0;
    if (strncasecmp(target, "https://", 8) != 0 && !(plain && !strncasecmp(target, "http://", 7)))
        return hr_fail(err, HR_EIO, "the Hub redirects to a URL that is not https://");
    if (route->hops == MOST_HOPS || strlen(target) > LONGEST_TARGET)
        return hr_fail(err, HR_EIO, "the Hub redirects too often, or to too long a URL");
    return HR_OK;
}

static hr_status follow(hr_hub_route *route, hr_hub_traffic *traffic, const char *location,
                        hr_error *err)
{
    size_t base = base_size(url_of(route), location), size = strlen(location) + 1;
    char *target = keep(traffic, route) ? hr_malloc(base + size) : NULL;
    if (!target) return hr_no_memory(err);
    memcpy(mempcpy(target, url_of(route), base), location, size);
    if (check_target(route, target, err)) {
        hr_free(target);
        hr_hub_route_forget(route);
        return HR_EIO;
    }
    set_target(route, target);
    route->hops++;
    route->has_left |= !is_at_hub(route->hub, target);
    return HR_OK;
}

/* ---- Refusals ---- */

static bool is_refusal(int status)
{
    return status == 401 || status == 403 || status == 404 || status == 410;
}

/* Stores answer an expired link in each of these ways. */
static bool may_mean_expiry(int status)
{
    return status == 400 || is_refusal(status);
}

static void advise_on_token(const hr_hub_settings *hub, const char *if_sent, hr_error *err)
{
    if (*hub->token)
        hr_error_append(err, "; %s", if_sent);
    else
        hr_error_append(err, "; no token was sent, so set HF_TOKEN or run `hf auth login`");
}

/* Only known words of the Hub's are repeated. */
static void explain(const struct hr_hub_head *head, const hr_hub_settings *hub, int status,
                    hr_error *err)
{
    if (strcmp(head->code, "GatedRepo") == 0) {
        hr_error_set(err, HR_EIO, "the data set is gated (HTTP %d); accept its terms on its page",
                     status);
        advise_on_token(hub, "the token must be of that account, and may read gated data", err);
    } else if (strcmp(head->code, "RevisionNotFound") == 0) {
        hr_error_set(err, HR_EIO, "the data set has no such branch, tag or commit");
    } else if (head->is_disabled) {
        hr_error_set(err, HR_EIO, "the Hub has disabled the data set (HTTP %d)", status);
    } else if (head->has_bad_token) {
        hr_error_set(err, HR_EIO,
                     "the Hub does not accept the token (HTTP %d); set another in HF_TOKEN, or run "
                     "`hf auth login`",
                     status);
    } else if (strcmp(head->code, "EgressLimitReached") == 0) {
        hr_error_set(err, HR_EIO, "the Hub's limit on downloads is reached (HTTP %d)", status);
    } else if (strcmp(head->code, "RepoNotFound") == 0 || status == 401) {
        hr_error_set(err, HR_EIO, "the data set does not exist, or is private (HTTP %d)", status);
        advise_on_token(hub, "the token gives no access to it", err);
    } else if (status == 403) {
        hr_error_set(err, HR_EIO, "the Hub denies access (HTTP 403)");
        advise_on_token(hub, "the token may lack the permission to read", err);
    } else {
        hr_error_set(err, HR_ENOTFOUND, "not found (HTTP %d)", status);
    }
}

hr_hub_outcome hr_hub_hop_end(hr_hub_hop *hop, hr_hub_route *route, hr_hub_traffic *traffic,
                              int status, int64_t now, hr_error *err)
{
    const struct hr_hub_head *head = &hop->head;
    if (head->lacks_memory) {
        (void)hr_no_memory(err);
        return HR_HUB_FAILED;
    }
    int64_t *due = route->next_page ? &traffic->api_due : &traffic->files_due;
    if (hop->at_hub && head->limit_seconds) *due = HR_MAX(*due, now + head->limit_seconds * SECOND);
    /* Otherwise another request has moved the route on. */
    bool is_current = hop->turn == route->turn;
    if (status / 100 == 2 && is_current) {
        route->has_served = true;
        route->hops = 0;
    } else if (status / 100 == 3 && hop->location.size) {
        bool failed = is_current && follow(route, traffic, (char *)hop->location.data, err);
        return failed ? HR_HUB_FAILED : HR_HUB_MOVED;
    } else if (!hop->at_hub && may_mean_expiry(status)) {
        bool was_new = is_current && !route->has_served;
        if (is_current) hr_hub_route_forget(route);
        hr_error_set(err, HR_EIO, "the store that the Hub redirects to refuses its links (HTTP %d)",
                     status);
        return was_new ? HR_HUB_REJECTED : HR_HUB_MOVED;
    } else if (is_refusal(status) || strcmp(head->code, "EgressLimitReached") == 0) {
        explain(head, route->hub, status, err);
        return HR_HUB_FAILED;
    }
    return HR_HUB_ORDINARY;
}
