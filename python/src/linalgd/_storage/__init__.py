"""Arrays that the server stores: uploading, downloading, renewing and deleting them."""
