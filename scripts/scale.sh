#!/usr/bin/env bash
# ./dev scale resume|ranks|cold|files|serial|stall|memory|keys|long_lines|parquet|coco|soak [MINUTES]
# Measures resuming a large epoch, 64 virtual ranks, an epoch from a cold disk, opening a million files, what limits many cores, wide or over-long records, huge Parquet row groups, a large COCO file, or memory over a long run.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

chain='decode_jpeg | random_resized_crop(224) | random_flip | normalize(imagenet)'

input() {
    PYTHONPATH=$root "$cache/tools/bin/python" -c "from bench.inputs import photos; print(photos.$1())"
}

corpus() {
    PYTHONPATH=$root "$cache/tools/bin/python" -c "from bench.inputs import corpora; print(corpora.$1())"
}

resume() {
    local records file state
    build release bench/resume
    mkdir -p "$cache/inputs"
    for records in 1000000 10000000; do
        file=$cache/inputs/numbers-$records.txt
        [[ -f $file ]] || { seq "$records" >"$file.partial" && mv "$file.partial" "$file"; }
        state=$("$root/build/bench/resume" "$file")
        for _ in 1 2 3; do "$root/build/bench/resume" "$file" "$state"; done
    done
}

ranks() {
    local lines tokenizer source ranks chain
    build release bench/resume_ranks
    lines=$(corpus kernel_source) tokenizer=$(corpus gpt2)
    for source in "$lines" "$(corpus kernel_source_gzip)" "$(corpus kernel_source_parquet)"; do
        chain="tokenize(\"$tokenizer\") | select(ids)"
        [[ $source == *.parquet ]] || chain="json(text) | $chain"
        echo "${source##*/}"
        for ranks in 0 64 0 64 0 64; do
            taskset -c 0 "$root/build/bench/resume_ranks" "$source" "$chain" "$ranks" 800
        done
    done
}

cold() {
    local folder kind
    build release headrace
    folder=$(input copies)
    for kind in cold warm cold warm cold warm; do
        [[ $kind == warm ]] || find "$folder" -type f -exec dd if={} iflag=nocache count=0 status=none ';'
        printf '%s: ' "$kind"
        "$root/build/headrace" bench "$folder" --parser-chain "$chain" --batch-size 128 --shuffle \
            --epochs 1 --json | grep -o '"samples_per_s": *[0-9.]*'
    done
}

files() {
    local folder
    build release headrace
    folder=$(PYTHONPATH=$root python3 -c "from bench.inputs import many_files as m; print(m.million_files())")
    for _ in 1 2 3 4; do
        "$root/build/headrace" bench "$folder" --batch-size 128 --shuffle --seconds 0.1 --json |
            grep -o '"\(first_batch_s\|peak_rss_mb\)": *[0-9.]*' | paste -s
    done
}

soak() {
    build release headrace bench/soak
    "$root/build/bench/soak" "$(input packed)" "lod_tensors(data, label) | $chain" "${1:-20}"
}

many_cores() {
    build release headrace
    PYTHONPATH=$root "$cache/tools/bin/python" -m bench.scale.many_cores "$1"
}

serial() { many_cores serial; }
stall() { many_cores stall; }
memory() { many_cores memory; }

keys() {
    build release
    PYTHONPATH=$root:$root/build/python "$cache/tools/bin/python" -m bench.scale.keys
}

long_lines() {
    build release headrace
    PYTHONPATH=$root "$cache/tools/bin/python" -m bench.scale.long_lines
}

parquet() {
    build release headrace
    PYTHONPATH=$root "$cache/tools/bin/python" -m bench.scale.parquet
}

coco() {
    build release headrace
    PYTHONPATH=$root "$cache/tools/bin/python" -m bench.scale.coco
}

[[ ${1:-} =~ ^(resume|ranks|cold|files|serial|stall|memory|keys|long_lines|parquet|coco|soak)$ ]] ||
    die "say resume, ranks, cold, files, serial, stall, memory, keys, long_lines, parquet, coco or soak"
need_python tools
need_packages build
"$@"
