/* Two targets for the parsers of text: tables, and all that takes a line at a time. */
#include "tests/fuzz/fuzz.h"

static void table_seeds(seed_list *list)
{
    static const char named[] = "a,b,c,d\n1,\"x,\"\"\ny\",cat,4\n2.5e1,z,dog,-5\nNA,,cat,6\n";
    seed_text(list, "t.csv", "csv", "1,2,3\n4.5,-6e2,\n0.000001,123456.789,true\n");
    seed_text(list, "t.csv", "csv(label=0)", "a b\n1.5  2\n\"3\" NA\n");
    seed_text(list, "t.csv", "csv(thousands=\".\")",
              "Title\n\na;b;\n1.000,5;2;\r\n;;\r\n3;TRUE;\r\n");
    seed_text(list, "t.csv", "csv(label=-1, dtype=float64, fill=0)", "sep=|\nx|y\n1e-310|2\n?|3\n");
    seed_text(list, "t.csv", "csv(1:, comment=\"#\", multiline=false)", "# a\n1\t2\t3\n4\t5\t6\n");
    seed_text(list, "t.csv", "csv(label=c, text=b, ints=d, hashed=c)", named);
    seed_text(list, "t.csv", "csv(a, categorical=[b, c], header=true)", named);
    seed_text(list, "t.csv", "csv(label=[0, 3], text=2, drop=1) | tokenize(buckets=99)", named);
    seed_text(list, "t.csv", "csv(label=2)", ",0,1,2\n0,.5,.5,1\n1,.5,2.5,0\n2,1.5,.5,1\n");
    seed_text(list, "t.csv", "csv(text=b)",
              "\"a\" \"b\"\n\"1\" 2 \"x \\\"y\\\"\"\n\"2\" 3 \"\\\\\n\"\n");
    seed_text(list, "t.csv", "csv(text=b, escapes=all)",
              "a,b\n1,x\\,\\\"\\\\\n2,\"\\\"\"\n3,y\rz\n4,\\");
    seed_text(list, "t.tsv", "csv(text=0)", "s\tn\n\"a\t1\nb\"\t2\n");
    seed_job(list, "source=t.csv\nencoding=shift_jis\nparser_chain=csv(text=b)");
    seed_file(list, "t.csv", LITERAL("a,b\r\n1,\x95\x5C\r\n"));
    seed_job(list, "sources=t.csv\nsources=u.csv\nparser_chain=csv(label=b)");
    seed_file(list, "t.csv",
              LITERAL("\xEF\xBB\xBF"
                      "a,b\n1,2\n"));
    seed_file(list, "u.csv",
              LITERAL("\xFF\xFE"
                      "b\0;\0a\0\n\0"
                      "3\0;\0"
                      "4\0\n\0"));
    static const char *const lists[] = {"list", "list(path=name, label=kind)",
                                        "list(path=0, label=none, header=true)"};
    for (size_t i = 0; i < HR_COUNT(lists); i++) {
        seed_job(list, "source=list.csv\nformat=%s", lists[i]);
        seed_file(list, "list.csv", LITERAL("name,kind\nx.jpg,cat\n\"y z.jpg\",dog\n"));
        seed_file(list, "x.jpg", LITERAL("x"));
        seed_file(list, "y z.jpg", LITERAL("y"));
    }
    static const char *const manifests[] = {
        "format=list(path=one, label=kind)",
        "shuffle=true\nparser_chain=json | read_file(in=one, out=x) | read_file(in=more) | cache"};
    for (size_t i = 0; i < HR_COUNT(manifests); i++) {
        seed_job(list, "source=m.jsonl\n%s", manifests[i]);
        seed_file(
            list, "m.jsonl",
            LITERAL("{\"one\": \"x\", \"more\": [\"d/y\", \"d\\\\..\\\\x\"], \"kind\": 0.5}\n"));
        seed_file(list, "x", LITERAL("x"));
        seed_file(list, "d/y", LITERAL("y"));
    }
}

static void line_seeds(seed_list *list)
{
    seed_text(list, "numbers", "ints", "1 22 333 -4444\n\n9223372036854775807 007\n");
    seed_text(list, "numbers", "ints(dtype=int16) | pad_sequence", "1 22 3\n4\n");
    seed_text(list, "numbers", "floats", "1.5 -2e3 inf nan\n.25 1e-45 3.4028235e38\n");
    seed_text(list, "numbers", "floats(separator=\",\", dtype=float64)", "0.1,4.9e-324\n1e308\n");
    seed_text(list, "clicks", "criteo", "1\t5\t\t-1\t\t\t\t\t\t\t\t\t\t\t68fd1e64\t\t0a\n");
    seed_text(list, "clicks", "criteo(labelled=false) | log1p(in=dense) | hash(10, in=sparse)",
              "1\t22\t333\t4\t5\t6\t7\t8\t9\t10\t11\t12\t13\t68fd1e64\t80e26c9b\tfb936136\n");
    seed_text(list, "sparse", "libsvm", "+1 1:0.5 30:-2e1\n-1\n");
    seed_text(list, "sparse", "libsvm(qid=true, multilabel=true)", "# a\n1,2 qid:3 4:.5 6:7 # b\n");
    seed_text(list, "sparse", "libsvm(weight=true)", "1:0.5 2:3\n");
    seed_text(list, "slots", "multislot(a:uint64, _, b:float:2)", "2 7 9 1 3 2 .5 1\n");
    seed_job(list, "source=words\nformat=text\nparser_chain=tokenize(vocabulary, buckets=9, "
                   "lower=true, punctuation=true)");
    seed_file(list, "words", LITERAL("It's a cat.\nA caf\xC3\xA9\n"));
    seed_file(list, "vocabulary", LITERAL("a\ncat\n<unk>\n"));
    static const char object[] = "{\"a\": [{\"b\": \"\\ud83d\\ude00\\n\"}, {\"b\": \"\"}], \"c\": "
                                 "[1, 2], \"d\": true, \"e\": {\"f\": [[1.5e3], [], [NaN]]}}\n";
    static const char *const paths[] = {"json", "json(a.0.b, a.b, c:int8:2, default=1)",
                                        "json(e.f:float64:ragged, d)", "json(c:ragged, e.f)"};
    for (size_t i = 0; i < HR_COUNT(paths); i++) seed_text(list, "objects", paths[i], object);
    static const char array[] =
        " [{\"a\": [1, {\"b\": \"\\\\\"}], \"c\": \"\\\"],\"},\r\n {\"a\": []} ]\n";
    seed_text(list, "array", "json(a.0, c, default=0)", array);
    seed_job(list, "source=array\nformat=text(json_array=true)\nshuffle=true\nshuffle_mode=global");
    seed_file(list, "array", LITERAL(array));
    seed_text(list, "numbers", "ints", "1\n2\r3\n4\n5\n6\r");
}

const fuzz_target fuzz_tables = {.name = "tables", .seeds = table_seeds, .run = run_job};
const fuzz_target fuzz_lines = {.name = "lines", .seeds = line_seeds, .run = run_job};
