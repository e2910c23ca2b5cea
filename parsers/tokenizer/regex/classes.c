#include "parsers/tokenizer/regex/classes.h"

#include "core/base/span.h"

#define BIT(category) (1u << (category))
#define CONTROLS (BIT(HR_CC) | BIT(HR_CC_SPACE))
#define PUNCTUATION HR_CATEGORIES(HR_PC, HR_PO)
#define SYMBOLS HR_CATEGORIES(HR_SM, HR_SO)

/* A property is the union of some categories and a named set. Oniguruma ignores the case of its
 * names, and any space, hyphen or underscore in them. */
static const struct property {
    const char *name, *long_name;
    uint32_t categories;
    const char *set;
} properties[] = {
    {"l", "letter", HR_LETTERS, NULL},
    {"lc", "casedletter", HR_CATEGORIES(HR_LU, HR_LT), NULL},
    {"lu", "uppercaseletter", BIT(HR_LU), NULL},
    {"ll", "lowercaseletter", BIT(HR_LL), NULL},
    {"lt", "titlecaseletter", BIT(HR_LT), NULL},
    {"lm", "modifierletter", BIT(HR_LM), NULL},
    {"lo", "otherletter", BIT(HR_LO), NULL},
    {"m", "mark", HR_MARKS, NULL},
    {"mn", "nonspacingmark", BIT(HR_MN), NULL},
    {"mc", "spacingmark", BIT(HR_MC), NULL},
    {"me", "enclosingmark", BIT(HR_ME), NULL},
    {"n", "number", HR_NUMBERS, NULL},
    {"nd", "digit", BIT(HR_ND), NULL},
    {"nl", "letternumber", BIT(HR_NL), NULL},
    {"no", "othernumber", BIT(HR_NO), NULL},
    {"p", "punctuation", PUNCTUATION, NULL},
    {"pc", "connectorpunctuation", BIT(HR_PC), NULL},
    {"pd", "dashpunctuation", BIT(HR_PD), NULL},
    {"ps", "openpunctuation", BIT(HR_PS), NULL},
    {"pe", "closepunctuation", BIT(HR_PE), NULL},
    {"pi", "initialpunctuation", BIT(HR_PI), NULL},
    {"pf", "finalpunctuation", BIT(HR_PF), NULL},
    {"po", "otherpunctuation", BIT(HR_PO), NULL},
    {"s", "symbol", SYMBOLS, NULL},
    {"sm", "mathsymbol", BIT(HR_SM), NULL},
    {"sc", "currencysymbol", BIT(HR_SC), NULL},
    {"sk", "modifiersymbol", BIT(HR_SK), NULL},
    {"so", "othersymbol", BIT(HR_SO), NULL},
    {"z", "separator", HR_CATEGORIES(HR_ZS, HR_ZP), NULL},
    {"zs", "spaceseparator", BIT(HR_ZS), NULL},
    {"zl", "lineseparator", BIT(HR_ZL), NULL},
    {"zp", "paragraphseparator", BIT(HR_ZP), NULL},
    {"c", "other", CONTROLS | BIT(HR_CF) | BIT(HR_CO) | BIT(HR_CN), NULL},
    {"cc", "cntrl", CONTROLS, NULL},
    {"cf", "format", BIT(HR_CF), NULL},
    {"co", "privateuse", BIT(HR_CO), NULL},
    {"cn", "unassigned", BIT(HR_CN), NULL},
    {"space", "whitespace", HR_SPACES, NULL},
    {"punct", "punct", PUNCTUATION, NULL},
    {"alpha", "alpha", 0, "alphabetic"},
    {"alnum", "alnum", BIT(HR_ND), "alphabetic"},
    {"upper", "upper", 0, "uppercase"},
    {"lower", "lower", 0, "lowercase"},
};

hr_status hr_regex_refuse(const hr_regex_reader *reader, const uint8_t *at, const char *what)
{
    size_t size = HR_MIN((size_t)(reader->end - at), 24);
    while (at + size < reader->end && (at[size] & 0xC0) == 0x80) size++;
    return hr_fail(reader->err, HR_EINVAL, "the pattern has %s, at byte %td: %s", what,
                   at - reader->start, hr_quote(at, size).text);
}

/* False if there is none of that name. */
static bool add_property(hr_code_set *set, const char *name)
{
    for (size_t i = 0; i < HR_COUNT(properties); i++) {
        const struct property *property = &properties[i];
        if (strcmp(name, property->name) && strcmp(name, property->long_name)) continue;
        hr_code_set_add_categories(set, property->categories);
        if (!property->set) return true;
        name = property->set;
        break;
    }
    for (size_t i = 0; i < hr_named_set_count; i++) {
        if (strcmp(name, hr_named_sets[i].name)) continue;
        hr_code_set_add_edges(set, hr_named_sets[i].edges, hr_named_sets[i].edge_count);
        return true;
    }
    return false;
}

void hr_regex_add_words(hr_code_set *set)
{
    /* Here Oniguruma has a table of its own for Latin-1, with superscripts and fractions. */
    static const uint32_t more[] = {0xB2, 0xB4, 0xB9, 0xBA, 0xBC, 0xBF};
    add_property(set, "word");
    hr_code_set_add_edges(set, more, HR_COUNT(more));
}

static void add_word_class(hr_code_set *set, bool in_class)
{
    if (in_class)
        add_property(set, "word");
    else
        hr_regex_add_words(set);
}

/* After "\p{" or "[:". */
static hr_status read_property(hr_regex_reader *reader, const uint8_t *start, bool in_class,
                               hr_code_set *set)
{
    bool is_posix = *start == '[', is_negated = hr_regex_take(reader, "^");
    char name[32] = "";
    for (size_t size = 0; !hr_regex_take(reader, is_posix ? ":]" : "}"); reader->at++) {
        if (reader->at == reader->end || !*reader->at || size == sizeof name - 1)
            return hr_regex_refuse(reader, start, "a property that is not supported");
        if (!strchr(" -_", *reader->at)) name[size++] = (char)hr_lower(*reader->at);
    }
    if (is_posix && !strcmp(name, "punct")) hr_code_set_add_categories(set, SYMBOLS);
    if (!strcmp(name, "word"))
        add_word_class(set, in_class);
    else if (!add_property(set, name))
        return hr_regex_refuse(reader, start, "a property that is not supported");
    if (is_negated) hr_code_set_invert(set);
    return HR_OK;
}

/* HR_NO_LITERAL if there are too few digits. */
static uint32_t read_hex(hr_regex_reader *reader, int least, int most)
{
    static const char digits[16] = "0123456789abcdef";
    uint32_t code = 0;
    int count = 0;
    for (; count < most && reader->at < reader->end; count++, reader->at++) {
        const char *digit = memchr(digits, hr_lower(*reader->at), sizeof digits);
        if (!digit) break;
        code = code << 4 | (uint32_t)(digit - digits);
    }
    return count < least ? HR_NO_LITERAL : code;
}

/* Of an escape whose letter has been read. HR_NO_LITERAL if it stands for no character. */
static uint32_t read_escaped(hr_regex_reader *reader, uint32_t letter, bool in_class)
{
    uint32_t code;
    switch (letter) {
    case 'a': return '\a';
    case 'b': return in_class ? '\b' : HR_NO_LITERAL;
    case 'e': return 0x1B;
    case 'f': return '\f';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'v': return '\v';
    case 'u': return read_hex(reader, 4, 4);
    case 'x':
        if (hr_regex_take(reader, "{")) {
            code = read_hex(reader, 1, 8);
            return code < HR_CODE_END && hr_regex_take(reader, "}") ? code : HR_NO_LITERAL;
        }
        /* From \x80 on, these are bytes and not characters. */
        code = read_hex(reader, 1, 2);
        return code < 0x80 ? code : HR_NO_LITERAL;
    default:
        if (letter >= 0x80) return letter;
        return hr_is_letter((uint8_t)letter) || letter - '0' < 10 ? HR_NO_LITERAL : letter;
    }
}

/* Reads a character into `*literal`, or an escape such as \d into `set`. */
static hr_status read_member(hr_regex_reader *reader, bool in_class, hr_code_set *set,
                             uint32_t *literal)
{
    const uint8_t *start = reader->at;
    *literal = hr_next_code(&reader->at);
    if (*literal != '\\') return HR_OK;
    if (reader->at == reader->end) return hr_regex_refuse(reader, start, "an unfinished escape");
    uint32_t letter = hr_next_code(&reader->at);
    uint8_t lower = letter < 0x80 ? hr_lower((uint8_t)letter) : 0;
    *literal = HR_NO_LITERAL;
    if (lower == 'p' && hr_regex_take(reader, "{")) {
        hr_status status = read_property(reader, start, in_class, set);
        if (status) return status;
    } else if (lower == 'd' || lower == 's') {
        hr_code_set_add_categories(set, lower == 'd' ? BIT(HR_ND) : HR_SPACES);
    } else if (lower == 'w') {
        add_word_class(set, in_class);
    } else if (lower == 'h') {
        hr_code_set_add_edges(set, (const uint32_t[]){'0', '9' + 1, 'A', 'G', 'a', 'g'}, 6);
    } else {
        *literal = read_escaped(reader, letter, in_class);
        if (*literal != HR_NO_LITERAL) return HR_OK;
        return hr_regex_refuse(reader, start, "an escape or back-reference that is not supported");
    }
    if (letter != lower) hr_code_set_invert(set);
    return HR_OK;
}

/* Only ASCII is folded. Beyond it Oniguruma also matches one character with several. */
static hr_status fold_case(hr_regex_reader *reader, const uint8_t *start, hr_code_set *set)
{
    hr_code_set cased = {0}, beyond_ascii = {0};
    hr_code_set_add(&beyond_ascii, 0x80, HR_CODE_END - 1);
    hr_code_set_add_edges(&cased, HR_BUF_ITEMS(set->edges, uint32_t),
                          HR_BUF_COUNT(set->edges, uint32_t));
    hr_code_set_intersect(&cased, &beyond_ascii);
    hr_code_set_add_categories(&beyond_ascii,
                               HR_CATEGORIES(HR_LU, HR_LM) | BIT(HR_MN) | BIT(HR_NL) | BIT(HR_SO));
    hr_code_set_intersect(&cased, &beyond_ascii);
    bool has_cased = cased.edges.size;
    set->broken |= cased.broken;
    hr_code_set_free(&cased);
    if (has_cased && !set->broken)
        return hr_regex_refuse(reader, start,
                               "(?i) over letters beyond ASCII, which is not supported");

    for (uint32_t letter = 'a'; letter <= 'z'; letter++) {
        uint32_t capital = letter - 'a' + 'A';
        if (!hr_code_set_has(set, letter) && !hr_code_set_has(set, capital)) continue;
        hr_code_set_add_edges(set, (const uint32_t[]){capital, capital + 1, letter, letter + 1}, 4);
        if (letter == 'k') hr_code_set_add(set, 0x212A, 0x212A); /* the Kelvin sign */
        if (letter == 's') hr_code_set_add(set, 0x17F, 0x17F);   /* the long s */
    }
    return HR_OK;
}

static bool comes_next(hr_regex_reader reader, const char *text)
{
    return hr_regex_take(&reader, text);
}

/* Reads a member of a class, or a range, into `set`, which is empty. */
static hr_status read_range(hr_regex_reader *reader, hr_code_set *set)
{
    const uint8_t *start = reader->at;
    uint32_t first;
    hr_status status = read_member(reader, true, set, &first);
    if (status) return status;
    uint32_t last = first;
    if (!comes_next(*reader, "-]") && hr_regex_take(reader, "-")) {
        bool is_odd =
            reader->at == reader->end || comes_next(*reader, "[") || comes_next(*reader, "&&");
        if (!is_odd) status = read_member(reader, true, set, &last);
        if (status) return status;
        if (is_odd || last == HR_NO_LITERAL || last < first)
            return hr_regex_refuse(reader, start, "a range that is not valid");
    }
    if (first != HR_NO_LITERAL) hr_code_set_add(set, first, last);
    return HR_OK;
}

static hr_status read_class(hr_regex_reader *reader, bool ignores_case, hr_code_set *set);

/* Reads the members of a class, up to its end or to "&&". */
static hr_status read_union(hr_regex_reader *reader, bool is_first, hr_code_set *set)
{
    hr_status status = HR_OK;
    /* A bracket that comes first is a member. */
    while (!status && reader->at < reader->end && !comes_next(*reader, "&&") &&
           (is_first || *reader->at != ']')) {
        hr_code_set member = {0};
        const uint8_t *start = reader->at;
        if (hr_regex_take(reader, "[:"))
            status = read_property(reader, start, true, &member);
        else if (*start == '[')
            status = read_class(reader, false, &member);
        else
            status = read_range(reader, &member);
        hr_code_set_unite(set, &member);
        is_first = false;
        if (!status && *start == '[' && comes_next(*reader, "-") && !comes_next(*reader, "-]"))
            status = hr_regex_refuse(reader, start, "a range that is not valid");
    }
    return status;
}

static hr_status read_class(hr_regex_reader *reader, bool ignores_case, hr_code_set *set)
{
    const uint8_t *start = reader->at++;
    if (++reader->depth > HR_REGEX_MAX_DEPTH)
        return hr_regex_refuse(reader, start, HR_REGEX_TOO_DEEP);
    bool is_negated = hr_regex_take(reader, "^");
    hr_status status = read_union(reader, true, set);
    while (!status && hr_regex_take(reader, "&&")) {
        hr_code_set other = {0};
        status = read_union(reader, false, &other);
        hr_code_set_intersect(set, &other);
    }
    if (!status && !hr_regex_take(reader, "]"))
        status = hr_regex_refuse(reader, start, "a class that is not closed");
    if (!status && ignores_case) status = fold_case(reader, start, set);
    if (is_negated) hr_code_set_invert(set);
    reader->depth--;
    return status;
}

hr_status hr_regex_read_set(hr_regex_reader *reader, bool ignores_case, hr_code_set *set,
                            uint32_t *literal)
{
    const uint8_t *start = reader->at;
    *literal = HR_NO_LITERAL;
    if (*start == '[') return read_class(reader, ignores_case, set);
    hr_status status = read_member(reader, false, set, literal);
    /* Outside a class, a property is never folded. */
    if (status || *literal == HR_NO_LITERAL) return status;
    hr_code_set_add(set, *literal, *literal);
    return ignores_case ? fold_case(reader, start, set) : HR_OK;
}
