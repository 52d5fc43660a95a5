"""Headless Chromium and Firefox, found on the PATH with their drivers."""

import os
import shutil

CHROMIUM_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)


def chromium():
    from selenium import webdriver

    browser = shutil.which("chromium")
    driver = shutil.which("chromedriver")
    assert browser, "Install Chromium: apt-get install chromium chromium-driver"
    assert driver, "Install ChromeDriver: apt-get install chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.enable_bidi = True
    for flag in CHROMIUM_FLAGS:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium's sandbox refuses root.
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def firefox():
    from selenium import webdriver

    browser = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = shutil.which("geckodriver")
    assert browser, "Install Firefox: apt-get install firefox-esr"
    assert driver, "Install geckodriver, which conda-forge has, and put it on the PATH."
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.enable_bidi = True
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def resize(browser, width, height):
    """Set the page's own size, which may be less than a window's least."""
    viewport = {"width": width, "height": height}
    browser.browsing_context.set_viewport(context=browser.current_window_handle, viewport=viewport)
