#!/usr/bin/env bash
# ./dev demo [FOLDER]
# Packs Fashion-MNIST to RecordIO and trains on it, or runs the image chain on a folder of photos.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

# Prints a command as one would type it, then runs it.
show() {
    local word line=
    for word; do
        if [[ $word =~ ^[[:alnum:]_./,=:-]+$ ]]; then line+=" $word"; else line+=" ${word@Q}"; fi
    done
    printf '\n$%s\n' "$line"
    "$@"
}

headrace() {
    show build/headrace "$@"
}

photos() {
    local crop='decode_image | random_resized_crop(224) | random_flip'
    headrace peek "$1" --parser-chain "$crop" --batch-size 16 --shuffle --on-error skip \
        --png build/demo/batch.png
    headrace bench "$1" --parser-chain "$crop | normalize(imagenet)" --batch-size 128 --shuffle \
        --on-error skip --seconds 3
}

fashion_mnist() {
    local data=/usr/share/datasets/fashion-mnist
    local chain='lod_tensors(image, label) | cast(float32, in=image) | scale(1/255)'
    headrace pack "$data/train-images-idx3-ubyte.gz" "$data/train-labels-idx1-ubyte.gz" \
        --names image,label -o build/demo/fashion
    headrace peek 'build/demo/fashion-*.recordio' --parser-chain "$chain" --batch-size 128
    headrace bench 'build/demo/fashion-*.recordio' --parser-chain "$chain" --batch-size 128 \
        --shuffle --seconds 2
    headrace pack "$data/t10k-images-idx3-ubyte.gz" "$data/t10k-labels-idx1-ubyte.gz" \
        --names image,label -o build/demo/test
    show build/examples/train_fashion mlp 5 'build/demo/fashion-*.recordio' \
        'build/demo/test-*.recordio'
}

(($# <= 1)) || die "the demo takes one folder at most"
if (($#)); then
    [[ -d $1 ]] || die "$1 is not a folder"
    folder=$(realpath -- "$1")
    need_packages build
else
    need_packages build data
fi
say "building into build/"
build release
cd "$root"
rm -rf build/demo
mkdir build/demo
if (($#)); then photos "$folder"; else fashion_mnist; fi
