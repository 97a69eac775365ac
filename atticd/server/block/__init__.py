"""The block: `gather` and `chats` pick candidates, `layout` and `shares` fit them, `lines` words them."""
