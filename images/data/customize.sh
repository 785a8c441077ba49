#!/bin/sh
# Runs inside the image once its packages are installed.

# Debian has neither. They are not worth failing a build on a machine that reaches only its mirror.
pip install --quiet --no-cache-dir --retries 1 python-pptx pdfplumber ||
  echo "I: leaving out python-pptx and pdfplumber, which pip could not fetch..."

# Or the first plot of every sandbox would wait for the list of fonts.
python3 -c 'import matplotlib.pyplot'
