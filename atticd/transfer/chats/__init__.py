"""Chats: importing and capturing the apps' transcripts, and exporting a prompt."""
