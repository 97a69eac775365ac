"""The limits of embedded use. Names end in their unit."""

LATEST_COUNT_DIRECT_MAX = 100  # embedded; so many of the largest texts still fit in a reply
