"""Each page is a function from a `Visit` to its response. `atticd.studio.app` lists them."""
