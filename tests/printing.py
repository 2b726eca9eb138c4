"""What a page that is open in the browser shows on paper, and on a narrow screen."""

import shutil
import subprocess

import pytest


def printed_text(page):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    pdf = page.pdf(prefer_css_page_size=True)
    done = subprocess.run(["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True)
    return done.stdout.decode().replace("\f", "\n")


def is_cut_off(page):
    """Whether the page, or a table in it, reaches past the right edge."""
    boxes = "[document.documentElement, ...document.querySelectorAll('.scroll')]"
    return page.evaluate(f"{boxes}.some((box) => box.scrollWidth > box.clientWidth + 1)")
