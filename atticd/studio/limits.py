"""The limits of the studio. Names end in their unit."""

STUDIO_SPACES_PER_PAGE = 24
STUDIO_SIDEBAR_SPACES_MAX = 8
STUDIO_RECORDS_PER_PAGE = 30
STUDIO_CHAT_NOTES_PER_PAGE = 100
STUDIO_REVISIONS_PER_PAGE = 10
STUDIO_FILTER_CHOICES_MAX = 12
STUDIO_ACTIVITY_DAYS = 30
STUDIO_EXCERPT_CHARACTERS_MAX = 480  # of a record in a list
STUDIO_TURN_CHARACTERS_MAX = 4_000  # of a record in a chat, or one piece of a diff
STUDIO_TEXT_CHARACTERS_MAX = 100_000  # on a record's own page, which links to the whole text
STUDIO_DIFF_PIECES_MAX = 400  # words, or else lines; a larger change is shown as one replacement
STUDIO_RELATED_NOTES_MAX = 5
STUDIO_RELATED_SECONDS_MAX = 0.1  # then the page goes out, and fetches them itself
