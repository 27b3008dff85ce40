//! `strftime` and locales. The expected texts are those of CPython on glibc 2.36.

use super::{expect_failures, expect_outputs};

#[tokio::test]
async fn strftime_has_glibcs_directives_and_flags() {
    for (format, expected) in [
        ("%l:%M %P|%k|%-l|%0k|%e", " 7:08 am| 7|7|07| 5"),
        ("%^a %#B %#p %^c", "TUE MARCH am TUE MAR  5 07:08:09 2024"),
        ("%-d|%_m|%6Y|%-4j|%_4H|%8b|%012F", "5| 3|002024|  65|   7|     Mar|002024-03-05"),
        (
            "%D %r %R %s %C %g %G %u %w %U %V %W",
            "03/05/24 07:08:09 AM 07:08 1709622489 20 24 2024 2 2 09 10 10",
        ),
        ("%Ey %Od %Ed", "24 05 %Ed"),
        ("%Y %Q %é %% 100%", "2024 %Q %é % 100%"),
    ] {
        let script = format!(
            "import datetime, time
at, form = datetime.datetime(2024, 3, 5, 7, 8, 9), '{format}'
{{at.strftime(form), f'{{at:{{form}}}}', time.strftime(form, at.timetuple())}}"
        );
        expect_outputs(&[(&script, &format!(r#"["{expected}"]"#))]).await;
    }
    expect_outputs(&[
        ("import datetime as d\nf'{d.date(999, 1, 2):%Y %^b}{d.time(0):%l%P}'", r#""999 JAN12am""#),
        ("import time\ntime.strftime('%z %#Z', time.localtime(0))", r#""+0000 utc""#),
        ("import time\nlen(time.strftime('%999Y' * 3))", "2997"),
        // With glibc this is "".
        ("import time\ntime.strftime('%99999999999Y')", r#""%99999999999Y""#),
    ])
    .await;
}

#[tokio::test]
async fn a_locale_that_would_be_ignored_is_refused() {
    let refused = "Error: unsupported locale setting\nthe only locales here are C";
    expect_failures(&[
        ("import locale\nlocale.setlocale(locale.LC_TIME, 'fr_FR')", refused),
        ("import locale\nlocale.setlocale(locale.LC_ALL, ('en_US', 'UTF-8'))", refused),
        ("import locale\nlocale.setlocale(locale.LC_ALL, 'C;de_DE')", refused),
        ("import calendar\ncalendar.LocaleTextCalendar(0, 'fr_FR').formatmonth(2024, 1)", refused),
    ])
    .await;
    let script = "from locale import *
for name in ['C', 'POSIX', 'C.UTF-8', '']:
    setlocale(LC_ALL, name)
setlocale(LC_CTYPE, getlocale())
setlocale(LC_TIME, 'C')
saved = setlocale(LC_ALL)
setlocale(LC_ALL, 'C')
try:
    setlocale(LC_TIME, 'fr_FR')
except Error:
    [setlocale(LC_TIME), setlocale(LC_ALL, saved) == saved]";
    expect_outputs(&[(script, r#"["C", true]"#)]).await;
}
