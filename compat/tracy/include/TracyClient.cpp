/* Empty, for builds that compile Tracy's client from its source. They link libtickline too. */
