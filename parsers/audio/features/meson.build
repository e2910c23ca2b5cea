library_sources += files(
  'extractor.c',
  'fbank.c',
  'fft.c',
  'kaldi.c',
  'kernels.c',
  'log_mel.c',
  'mel_bank.c',
  'normalize_utterance.c',
  'spectrogram.c',
  'whisper.c',
)

subdir('arm')
subdir('x86')
