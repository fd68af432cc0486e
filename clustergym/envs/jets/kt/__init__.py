"""KtCluster-v0, AntiKtCluster-v0 and CambridgeCluster-v0."""
