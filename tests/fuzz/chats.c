/* Rows of chats, template files, and the Jinja templates that lie beside a tokenizer. */
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/chat/files.h"

static void seed_chats(seed_list *list, const char *chain, const char *rows)
{
    seed_text(list, "rows", chain, rows);
    seed_file(list, "m/tokenizer.json", LITERAL(CHAT_TOKENIZER));
}

static void chat_seeds(seed_list *list)
{
    static const char *const chains[] = {
        "chat(m, template=llama3, loss=last)",
        "chat(m, template=gemma, split_special=true)",
        "chat(m, template=mistral, loss=all, max_length=9)",
    };
    for (size_t i = 0; i < HR_COUNT(chains); i++) seed_chats(list, chains[i], CHAT_ROWS);
    seed_chats(list, "chat(m, template=t)", CHAT_ROWS);
    seed_file(list, "t", LITERAL(CHAT_TEMPLATE));
    seed_chats(list, "chat(m)", CHAT_ROWS);
    seed_file(list, "m/chat_template.jinja", LITERAL(CHAT_JINJA));
    seed_chats(list, "chat(m, template=chatml, in=pair)", "[{\"pair\": " CHAT_MESSAGES "}]");
    seed_file(list, "m/tokenizer_config.json", LITERAL(CHAT_CONFIG));
    seed_chats(list, CHAT_FIELDS_CHAIN, CHAT_FIELDS_ROWS);
    seed_chats(list, CHAT_JOINED_CHAIN, CHAT_FIELDS_ROWS);
}

const fuzz_target fuzz_chats = {.name = "chats", .seeds = chat_seeds, .run = run_job};
