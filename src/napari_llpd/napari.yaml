name: napari-llpd
display_name: LLPD
