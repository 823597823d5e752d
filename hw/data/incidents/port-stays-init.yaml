# A port has a link, but no subnet manager gives it a LID
strike:
  - link $PORT init
end:
  - link $PORT up
link_layer: infiniband
broken: true
cause: a link is down
source: Only a subnet manager takes a port past INIT
